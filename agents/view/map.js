// A map in metres east and north of its middle: picture layers under links, hazards and nodes.

class MeshMap {
  // nodes: [{name, x, y}]. links: pairs of indexes. view: [east, north, width] in metres.
  constructor(container, { sizeM, view, nodes, links, onSelect }) {
    this.nodes = nodes;
    this.links = links;
    this.sizeM = sizeM;
    this.pictures = svg("g");
    this.linkLayer = svg("path", { class: "links" });
    this.chosenLinks = svg("path", { class: "links chosen" });
    this.hazardLayer = svg("g");
    this.labelLayer = svg("g");
    this.markers = nodes.map((node, index) => {
      const marker = svg("g", { tabindex: 0, role: "button" },
        svg("title", {}, node.name),
        svg("circle", { class: "halo", r: 13 }),
        svg("circle", { class: "dot", r: 7 }),
        svg("path", { class: "cross", d: "M-4-4L4 4M-4 4L4-4" }));
      marker.onclick = () => onSelect(index);
      marker.onkeydown = (event) => event.key === "Enter" && onSelect(index);
      return marker;
    });
    this.scaleBar = html("div", { class: "scale" });
    this.root = svg("svg", { role: "img", "aria-label": "Map of the network" },
      this.pictures, this.linkLayer, this.chosenLinks, this.hazardLayer, ...this.markers,
      this.labelLayer);
    container.append(this.root, this.scaleBar);
    this.look(view);
  }

  look([east, north, widthM]) {
    this.root.setAttribute("viewBox",
      `${east - widthM / 2} ${-north - widthM / 2} ${widthM} ${widthM}`);
    this.unitM = widthM / 720;
    const markerM = this.unitM * Math.min(1, 12 / Math.sqrt(this.nodes.length));
    this.nodes.forEach(({ x, y }, index) =>
      this.markers[index].setAttribute("transform", `translate(${x} ${-y}) scale(${markerM})`));
    const barM = [100, 200, 500, 1000, 2000, 5000].find((m) => m > widthM / 10) ?? 10000;
    this.scaleBar.style.width = `${(100 * barM) / widthM}%`;
    this.scaleBar.textContent = barM < 1000 ? `${barM} m` : `${barM / 1000} km`;
  }

  // A picture that covers the whole map. Set its "href" to change it.
  addPicture(name) {
    const corner = -this.sizeM / 2;
    return this.pictures.appendChild(svg("image",
      { class: name, x: corner, y: corner, width: this.sizeM, height: this.sizeM }));
  }

  // states: [{state, witness}] by node. hazards: [{label, level, witnesses}], by node index.
  draw(states, hazards, chosen) {
    const point = (index) => `${this.nodes[index].x} ${-this.nodes[index].y}`;
    const up = (index) => !["off", "burnt"].includes(states[index].state);
    const working = this.links.filter((link) => link.every(up));
    const path = (links) => links.map(([a, b]) => `M${point(a)}L${point(b)}`).join("");
    this.linkLayer.setAttribute("d", path(working));
    this.chosenLinks.setAttribute("d", path(working.filter((link) => link.includes(chosen))));
    states.forEach(({ state, witness }, index) => this.markers[index].setAttribute("class",
      `node ${state}${witness ? " witness" : ""}${index === chosen ? " chosen" : ""}`));

    const outlines = hazards.map(({ witnesses }) => outline(witnesses.map((i) => this.nodes[i])));
    this.hazardLayer.replaceChildren(...hazards.map(({ level }, i) => svg("path", {
      class: `hazard ${level}`,
      "stroke-width": 44 * this.unitM,
      d: `M${outlines[i].map(({ x, y }) => `${x} ${-y}`).join("L")}Z`,
    })));
    this.labelLayer.replaceChildren(...hazards.map(({ label, level }, i) => {
      const xs = outlines[i].map(({ x }) => x);
      const top = Math.max(...outlines[i].map(({ y }) => y));
      const middle = (Math.min(...xs) + Math.max(...xs)) / 2;
      const at = `translate(${middle} ${-top}) scale(${this.unitM})`;
      return svg("text", { class: `verdict ${level}`, y: -28, transform: at }, label);
    }));
  }
}

// The convex hull, by Andrew's monotone chain.
function outline(points) {
  const sorted = points.toSorted((a, b) => a.x - b.x || a.y - b.y);
  const turnsLeft = (a, b, c) => (b.x - a.x) * (c.y - a.y) > (b.y - a.y) * (c.x - a.x);
  const half = (ordered) => {
    const chain = [];
    for (const point of ordered) {
      while (chain.length > 1 && !turnsLeft(chain.at(-2), chain.at(-1), point)) chain.pop();
      chain.push(point);
    }
    return chain;
  };
  return [...half(sorted), ...half(sorted.toReversed()).slice(1)];
}

