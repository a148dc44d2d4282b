// Time charts of many nodes at once: their range, their median, and one chosen node.

const CHART = { width: 380, height: 150, left: 38, right: 10, top: 8, bottom: 20 };

class TimeChart {
  // marks: the times at the left edge, the middle and the right edge. Each half has its own
  // scale, so that a short event can fill the shaded right half; with two marks, it is linear.
  // clock(time) names a time. onSeek(time) is called when the reader clicks.
  constructor(container, { title, note, marks, clock, onSeek }) {
    this.clock = clock;
    this.shaded = marks.length === 3;
    this.marks = this.shaded ? marks : [marks[0], (marks[0] + marks[1]) / 2, marks[1]];
    this.root = svg("svg",
      { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "img", "aria-label": title });
    this.cursor = svg("line", { class: "cursor", y1: CHART.top, y2: CHART.height - CHART.bottom });
    this.root.onclick = (event) => {
      const box = this.root.getBoundingClientRect();
      const x = ((event.clientX - box.left) / box.width) * CHART.width;
      const share = (x - CHART.left) / (CHART.width - CHART.left - CHART.right);
      const [from, to] = this.marks.slice(share < 0.5 ? 0 : 1);
      onSeek(from + (2 * share - (share < 0.5 ? 0 : 1)) * (to - from));
    };
    container.append(html("figure", { class: "chart" },
      html("figcaption", {}, html("b", {}, title), " ", note), this.root));
  }

  x(time) {
    const half = time < this.marks[1] ? 0 : 1;
    const [from, to] = this.marks.slice(half);
    const share = (half + (time - from) / (to - from || 1)) / 2;
    return CHART.left + share * (CHART.width - CHART.left - CHART.right);
  }

  y(value) {
    const share = Math.min((value - this.bottom) / (this.top - this.bottom), 1);
    return CHART.height - CHART.bottom - share * (CHART.height - CHART.top - CHART.bottom);
  }

  seek(time) {
    fill(this.cursor, { x1: this.x(time), x2: this.x(time) }, []);
  }

  // rows: for each time, each node's value or null.
  lines(times, rows, chosen, { top, limit } = {}) {
    const sorted = rows.map((row) => row.filter((v) => v !== null).sort((a, b) => a - b));
    const highest = Math.max(limit ?? 0, ...sorted.map((row) => row.at(-1) ?? 0));
    this.axes(top ?? roundUp(highest));
    const at = (share) => sorted.map((row) => row[Math.floor(share * (row.length - 1))] ?? null);
    this.root.append(
      svg("path", { class: "range", d: this.band(times, at(0), at(1)) }),
      svg("path", { class: "median", d: this.line(times, at(0.5)) }));
    if (limit) {
      const d = this.line(this.marks, this.marks.map(() => limit));
      this.root.append(svg("path", { class: "limit", d }));
    }
    if (chosen !== null) {
      const d = this.line(times, rows.map((row) => row[chosen]));
      this.root.append(svg("path", { class: "chosen", d }));
    }
    this.root.append(this.cursor);
  }

  // One node's values, or nulls. Estimates are drawn apart, so that none passes for a measurement.
  series(times, measured, imputed) {
    const known = [...measured, ...imputed].filter((value) => value !== null);
    const [low, high] = [Math.min(...known), Math.max(...known)];
    const least = Math.max(high - low, Math.min(Math.abs(high) / 2, 4), 0.1) / 4;
    const step = roundStep(least);
    const rounded = (steps) => +(steps * step).toPrecision(6);
    this.axes(rounded(Math.floor(high / step) + 1), rounded(Math.floor(low / step)));
    const points = (values, attributes) => values.flatMap((value, i) => value === null ? []
      : [svg("circle", { cx: this.x(times[i]), cy: this.y(value), ...attributes })]);
    this.root.append(
      svg("path", { class: "median", d: this.line(times, measured) }),
      svg("path", { class: "imputed", d: this.line(times, imputed) }),
      ...points(measured, { class: "measured", r: 1.6 }),
      ...points(imputed, { class: "imputed", r: 3 }));
  }

  // rows: for each time, each node's kind. Stacks how many nodes are of each of `kinds`.
  stack(times, rows, kinds) {
    this.axes(rows[0].length);
    let below = rows.map(() => 0);
    for (const kind of kinds) {
      const above = rows.map((row, i) => below[i] + row.filter((k) => k === kind).length);
      this.root.append(svg("path", { class: `kind ${kind}`, d: this.band(times, below, above) }));
      below = above;
    }
    this.root.append(this.cursor);
  }

  axes(top, bottom = 0) {
    this.top = top;
    this.bottom = bottom;
    this.root.replaceChildren();
    if (this.shaded) {
      const [x, right] = this.marks.slice(1).map((time) => this.x(time));
      const height = CHART.height - CHART.top - CHART.bottom;
      this.root.append(svg("rect", { class: "shade", x, y: CHART.top, width: right - x, height }));
    }
    for (const value of [bottom, +((bottom + top) / 2).toPrecision(6), top]) {
      const y = this.y(value);
      this.root.append(
        svg("line", { class: "grid", x1: CHART.left, x2: CHART.width - CHART.right, y1: y, y2: y }),
        svg("text", { x: CHART.left - 5, y: y + 4, "text-anchor": "end" }, `${value}`));
    }
    ["start", "middle", "end"].forEach((anchor, i) => {
      const time = this.marks[i];
      this.root.append(svg("text",
        { x: this.x(time), y: CHART.height - 4, "text-anchor": anchor }, this.clock(time)));
    });
  }

  // A null breaks the line: a gap must look like one.
  line(times, values) {
    return values.map((value, i) => value === null ? ""
      : `${i && values[i - 1] !== null ? "L" : "M"}${this.x(times[i])} ${this.y(value)}`).join("");
  }

  band(times, lows, highs) {
    const edge = (values) => values.flatMap((value, i) =>
      value === null ? [] : [`${this.x(times[i])} ${this.y(value)}`]);
    const points = [...edge(highs), ...edge(lows).reverse()];
    return points.length ? `M${points.join("L")}Z` : "";
  }
}

// The next of 1, 2 and 5 times a power of ten.
function roundStep(value) {
  return [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(value))).find((n) => n > value);
}

function roundUp(value) {
  const decade = 10 ** Math.floor(Math.log10(value || 1));
  return +([1, 1.2, 2, 3, 4, 6, 8, 10].find((n) => n * decade >= value) * decade).toPrecision(2);
}

