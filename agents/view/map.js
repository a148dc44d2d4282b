// A map in metres east and north of its middle: picture layers under links, hazards and nodes.

const METRES_PER_DEGREE = 111195;

class MeshMap {
  // nodes: [{name, x, y}]. links: pairs of indexes. view: [east, north, width] in metres.
  // pixels() is the map's shorter side on screen. Without it, markers and labels grow with the map.
  constructor(container, { sizeM, view, nodes, links, onSelect, pixels }) {
    this.fitted = Boolean(pixels);
    this.pixels = pixels ?? (() => 720);
    this.drones = [];
    this.droneLayer = svg("g");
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
      this.droneLayer, this.labelLayer);
    container.append(this.root, this.scaleBar);
    this.look(view);
  }

  pan(view) {
    const [east, north, widthM] = this.view = view;
    this.root.setAttribute("viewBox",
      `${east - widthM / 2} ${-north - widthM / 2} ${widthM} ${widthM}`);
  }

  look(view) {
    const widthM = view[2];
    this.pan(view);
    this.unitM = widthM / this.pixels();
    const markerM = this.unitM * Math.min(1, this.room(widthM));
    this.nodes.forEach(({ x, y }, index) =>
      this.markers[index].setAttribute("transform", `translate(${x} ${-y}) scale(${markerM})`));
    this.drawDrones(this.drones);
    const barM = roundStep(widthM / 10);
    this.scaleBar.style.width = this.fitted ? `${barM / this.unitM}px` : `${(100 * barM) / widthM}%`;
    this.scaleBar.textContent = barM < 1000 ? `${barM} m` : `${barM / 1000} km`;
  }

  // How large markers may be before they touch. A closer look has fewer of them.
  room(widthM) {
    this.widestM ??= widthM;
    const apart = this.fitted ? this.pixels() / 36 * Math.max(this.widestM / widthM, 1) : 12;
    return apart / Math.sqrt(this.nodes.length);
  }

  // A picture that covers the whole map. Set its "href" to change it.
  addPicture(name) {
    const corner = -this.sizeM / 2;
    return this.pictures.appendChild(svg("image",
      { class: name, x: corner, y: corner, width: this.sizeM, height: this.sizeM }));
  }

  // drones: [{name, x, y, flying, target}], where a target is an {x, y} or nothing.
  drawDrones(drones) {
    this.drones = drones;
    this.droneLayer.replaceChildren(...drones.flatMap(({ name, x, y, flying, target }) => [
      svg("path", { class: "errand", d: target ? `M${x} ${-y}L${target.x} ${-target.y}` : "" }),
      svg("g", {
        class: `drone${flying ? " flying" : ""}`,
        transform: `translate(${x} ${-y}) scale(${this.unitM})`,
      }, svg("title", {}, name), svg("path", { d: "M-6-6L6 6M-6 6L6-6" }),
      ...[[-7, -7], [7, -7], [-7, 7], [7, 7]].map(([cx, cy]) => svg("circle", { cx, cy, r: 4 }))),
    ]));
  }

  // states: [{state, witness}] by node. hazards: [{label, level, witnesses}], by node index;
  // a hazard may have its own `points` instead.
  draw(states, hazards, chosen) {
    const point = (index) => `${this.nodes[index].x} ${-this.nodes[index].y}`;
    const up = (index) => !["off", "burnt"].includes(states[index].state);
    const working = this.links.filter((link) => link.every(up));
    const path = (links) => links.map(([a, b]) => `M${point(a)}L${point(b)}`).join("");
    this.linkLayer.setAttribute("d", path(working));
    this.chosenLinks.setAttribute("d", path(working.filter((link) => link.includes(chosen))));
    states.forEach(({ state, witness }, index) => {
      const kind = `node ${state}${witness ? " witness" : ""}${index === chosen ? " chosen" : ""}`;
      const marker = this.markers[index];
      if (marker.getAttribute("class") !== kind) marker.setAttribute("class", kind);
    });

    const outlines = hazards.map(({ witnesses, points }) =>
      outline(points ?? witnesses.map((i) => this.nodes[i])));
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

