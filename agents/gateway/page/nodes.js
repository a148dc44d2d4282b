// The nodes: who needs a visit, how long the batteries last, and one node's readings.

const LISTED_MAX = 20;
const WEAKEST_SHOWN = 4;
const SPANS_H = { "1 h": 1, "6 h": 6, "24 h": 24, "7 days": 168 };
const CHARTS_EVERY_MS = 3000;
const STATE_WORDS = { ok: "Reporting", waiting: "Not heard yet", silent: "Silent", revoked: "Revoked" };
let chosenId = null;
let spanH = 1;
let charted = { at: 0 };

const needsCare = (node) => node.state === "silent" || node.state === "fault" || node.notices.length > 0;
const outlook = ({ charge_percent: percent, hours_left: hours }) => (percent === null ? "Unknown"
  : `${percent}%${hours === null ? "" : `, ${hours ? span(3600 * hours) : "under an hour"} with no sun`}`);
const trouble = (node) => [node.state === "fault" ? node.faults : STATE_WORDS[node.state], ...node.notices].join("; ");

function nodeLine([id, name, state, detail, percent]) {
  if (id === null) return html("h3", {}, name);
  const level = percent === undefined ? "" : html("meter", { max: 100, low: 20, high: 50, optimum: 100, value: percent });
  return Object.assign(html("button", { class: "line" },
    html("span", { class: `key ${state}` }, name), html("span", { class: "soft" }, detail), level),
  { onclick: () => choose(id) });
}

function drawNodes() {
  const nodes = [...board.nodes.values()];
  const count = (...states) => nodes.filter(({ state }) => states.includes(state)).length;
  const weakest = nodes.filter((node) => node.charge_percent !== null && ["ok", "fault"].includes(node.state))
    .sort((a, b) => (a.hours_left ?? Infinity) - (b.hours_left ?? Infinity) || a.charge_percent - b.charge_percent);
  keep(byId("tiles"), [
    [count("ok", "fault"), `of ${nodes.length - count("revoked")} reporting`, "ok"],
    [count("silent"), "silent", count("silent") ? "fault" : ""],
    [count("fault"), "with faults", count("fault") ? "fault" : ""],
    [weakest.length ? `${Math.min(...weakest.map((node) => node.charge_percent))}%` : "?", "lowest battery", ""],
  ], ([figure, meaning, tone]) => html("div", { class: tone }, html("b", {}, `${figure}`), html("span", { class: "soft" }, meaning)));

  const group = (title, some, row) => (some.length ? [
    [null, some.length > LISTED_MAX ? `${title} (${LISTED_MAX} of ${some.length})` : title],
    ...some.slice(0, LISTED_MAX).map((node) => [node.id, node.name, node.state, ...row(node)]),
  ] : []);
  const wanted = byId("find").value.trim().toLowerCase();
  keep(byId("node-lists"), wanted
    ? group("Found", nodes.filter(({ name }) => name.toLowerCase().includes(wanted)), (node) => [trouble(node)])
    : [...group("Need attention", nodes.filter(needsCare), (node) => [trouble(node)]),
      ...group("Battery outlook: the first to run out", weakest.slice(0, WEAKEST_SHOWN),
        (node) => [outlook(node), node.charge_percent])], nodeLine);
  drawChosen();
}

function choose(id) {
  chosenId = id;
  charted = { at: 0 };
  byId("charts").replaceChildren();
  drawChosen();
  atlas.draw();
  byId("node").scrollIntoView({ behavior: "smooth", block: "start" });
}

function drawChosen() {
  const node = board.nodes.get(chosenId);
  byId("node").hidden = !node;
  if (!node) return;
  byId("node-name").textContent = node.name;
  byId("revoke").hidden = node.state === "revoked" || node.id === board.network.gateway_id;
  const values = (readings, mark) => Object.entries(readings).map(([quantity, value]) =>
    [quantityName(quantity), `${+value.toFixed(Math.abs(value) < 10 ? 2 : 0)} ${board.network.units[quantity]}${mark}`]);
  const facts = [
    ["State", trouble(node)], ["Last heard", node.heard ? since(node.heard) : "Not since the gateway started"],
    ...values(node.readings, ""), ...values(node.imputed, " (imputed)"),
    ["Battery", outlook(node)], ["Power mode", capital(node.mode?.replace("_", " ") ?? "unknown")],
    ["Hears by radio", node.neighbours.map((id) => board.nodes.get(id)?.name ?? id).join(", ") || "Nobody"],
  ];
  byId("node-facts").replaceChildren(...facts.flatMap(([name, text]) => [html("dt", {}, name), html("dd", {}, text)]));
  keep(byId("spans"), Object.entries(SPANS_H).map(([name, hours]) => [name, hours, hours === spanH]),
    ([name, hours, pressed]) => fill(button(name, () => { spanH = hours; charted = { at: 0 }; drawChosen(); }),
      { "aria-pressed": pressed }, []));
  if (performance.now() >= charted.at) drawCharts(node.id).catch(() => {});  // The banner tells of a lost link.
}

async function drawCharts(id) {
  const mine = charted = { at: performance.now() + CHARTS_EVERY_MS };
  const untilMs = Date.parse(board.time);
  const marks = [untilMs - spanH * 3600e3, untilMs];
  const rows = await call(`nodes/${id}?since=${new Date(marks[0]).toISOString()}`);
  if (mine !== charted) return;
  const times = rows.map(([time]) => Date.parse(time));
  const charts = html("div");
  for (const [quantity, unit] of Object.entries(board.network.units)) {
    const [measured, imputed] = [1, 2].map((column) => rows.map((row) => row[column][quantity] ?? null));
    if (![...measured, ...imputed].some((value) => value !== null)) continue;
    const guessed = imputed.some((value) => value !== null) ? "; dashed rings are imputed" : "";
    new TimeChart(charts, { title: quantityName(quantity), note: unit + guessed, marks, clock, onSeek() {} })
      .series(times, measured, imputed);
  }
  byId("charts").replaceChildren(...(charts.children.length ? charts.children : [note("No readings in this time.")]));
}

