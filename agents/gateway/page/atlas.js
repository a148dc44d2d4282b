// The shared map, with roads, orders and drones on it, and free to move under a finger.

const NAMED_NODES_MAX = 12;  // In view. More names would hide the map.

class Atlas {
  constructor(container, onSelect) {
    this.container = container;
    this.onSelect = onSelect;
    this.ground = {};
    this.pin = null;
    new ResizeObserver(() => this.map && this.look(this.map.view)).observe(container);
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-all").onclick = () => this.look(this.whole);
  }

  xy({ lat, lon }) {
    const east = ((lon - this.origin.lon + 540) % 360) - 180;
    return { x: east * this.metresEast, y: (lat - this.origin.lat) * METRES_PER_DEGREE };
  }

  path(lines) {
    const point = ([lon, lat]) => { const { x, y } = this.xy({ lat, lon }); return `${x | 0} ${-y | 0}`; };
    return lines.map((line) => `M${line.map(point).join("L")}`).join("");
  }

  // Again whenever the roster or the ground changes.
  build() {
    const nodes = [...board.nodes.values()];
    const { picture, lines = [] } = this.ground;
    this.origin = picture ?? nodes[0] ?? { lat: 0, lon: 0 };
    this.metresEast = METRES_PER_DEGREE * Math.cos((this.origin.lat * Math.PI) / 180);
    this.ids = nodes.map(({ id }) => id);
    this.indexOf = new Map(this.ids.map((id, index) => [id, index]));
    const points = nodes.map((node) => ({ name: node.name, ...this.xy(node) }));
    this.whole = around([...points, ...board.drones.map((drone) => this.xy(drone))], 1.45);
    this.map?.root.remove();
    this.map?.scaleBar.remove();
    this.map = new MeshMap(this.container, {
      sizeM: picture?.size_m, view: this.whole, nodes: points, links: [],
      pixels: () => Math.min(this.container.clientWidth, this.container.clientHeight) || 360,
      onSelect: (index) => this.dragged || this.onSelect(this.ids[index]),
    });
    if (picture) this.map.addPicture("terrain").setAttribute("href", picture.url);
    this.overlay = svg("g");
    this.labels = svg("g", { class: "overlay", "pointer-events": "none" });
    this.map.pictures.append(svg("g", { class: "overlay" },
      svg("path", { class: "street", d: this.path(lines) }), this.overlay));
    this.map.root.append(this.labels);
    this.follow(this.map.root);
    this.look(this.whole);
    this.drawOrders();
  }

  look(view) {
    this.map.look(view);
    this.container.classList.toggle("zoomed", view[2] < 0.99 * this.whole[2]);
    this.drawn = null;
    this.draw();
    this.drawLabels();
  }

  zoom(factor) {
    const [east, north, widthM] = this.map.view;
    this.look([east, north, Math.min(Math.max(widthM * factor, 200), 8 * this.whole[2])]);
  }

  show(places) {
    this.look(around(places.map((place) => this.xy(place)), 2.5));
    byId("atlas").scrollIntoView({ behavior: "smooth", block: "nearest" });
  }

  // One finger drags, two pinch, and a tap drops the pin.
  follow(root) {
    const fingers = new Map();
    const apart = () => { const [a, b] = fingers.values(); return Math.hypot(a.x - b.x, a.y - b.y); };
    root.onpointerdown = (event) => { fingers.set(event.pointerId, event); this.dragged = false; };
    root.onpointerup = root.onpointercancel = root.onpointerleave = (event) => fingers.delete(event.pointerId);
    root.onpointermove = (event) => {
      const last = fingers.get(event.pointerId);
      if (!last || (!this.dragged && Math.hypot(event.x - last.x, event.y - last.y) < 6)) return;
      const before = fingers.size === 2 && apart();
      fingers.set(event.pointerId, event);
      this.dragged = true;
      if (before) return this.zoom(before / apart());
      const [east, north, widthM] = this.map.view;
      const { unitM } = this.map;
      this.map.pan([east - (event.x - last.x) * unitM, north + (event.y - last.y) * unitM, widthM]);
      this.drawLabels();
    };
    root.onwheel = (event) => { event.preventDefault(); this.zoom(event.deltaY > 0 ? 1.2 : 1 / 1.2); };
    root.onclick = (event) => {
      if (this.dragged || event.target.closest(".node")) return;
      const { x, y } = new DOMPoint(event.x, event.y).matrixTransform(root.getScreenCTM().inverse());
      const lon = ((this.origin.lon + x / this.metresEast + 540) % 360) - 180;
      this.pin = { lat: this.origin.lat - y / METRES_PER_DEGREE, lon };
      this.drawLabels();
    };
  }

  draw() {
    const shown = board.hazards.filter(({ level }) => level !== "dismissed");
    const tone = ({ hazard, level }) => (hazard === "smoke" ? "smoke" : level);
    const seen = new Map(shown.toReversed().flatMap((h) => h.witnesses.map((id) => [id, tone(h)])));
    const nodes = this.ids.map((id) => board.nodes.get(id));
    const states = nodes.map(({ id, state }) => ({
      state: state === "silent" || state === "revoked" ? "off" : seen.get(id) ?? (state === "ok" ? "calm" : state),
      witness: seen.has(id),
    }));
    const links = nodes.flatMap(({ neighbours }, index) =>
      neighbours.filter((id) => this.indexOf.has(id)).map((id) => [index, this.indexOf.get(id)]));
    const hazards = shown.filter(({ reports }) => reports.length).map((hazard) => ({
      label: hazardTitle(hazard), level: tone(hazard), points: hazard.reports.map((report) => this.xy(report)),
    }));
    const facts = JSON.stringify([states, links, hazards, chosenId]);
    if (facts === this.drawn) return;
    this.drawn = facts;
    this.map.links = links;
    this.map.draw(states, hazards, this.indexOf.get(chosenId) ?? null);
  }

  drawOrders() {
    const circle = (order, kind) => {
      const { x, y } = this.xy(order);
      return svg("circle", { class: kind, cx: x, cy: -y, r: order.radius_m });
    };
    const lines = (items, kind) => svg("path", { class: kind, d: this.path(items.flatMap((each) => each.lines)) });
    this.overlay.replaceChildren(
      ...board.warnings.map((warning) => circle(warning, "warning")),
      ...board.burns.map((burn) => circle(burn, "planned")),
      lines(board.plan?.exits ?? [], "route"), lines(board.closures, "closed"));
    this.map.drawDrones(board.drones.map((drone) => ({
      name: drone.name, flying: drone.flying, ...this.xy(drone), target: drone.proposal && this.xy(drone.proposal),
    })));
    this.drawLabels();
  }

  drawLabels() {
    const [east, north, widthM] = this.map.view;
    const at = ({ x, y }) => `translate(${x} ${-y}) scale(${this.map.unitM})`;
    const label = (point, text) => svg("text", { y: 25, transform: at(point) }, text.slice(0, 24));
    const near = this.map.nodes.filter(({ x, y }) => Math.max(Math.abs(x - east), Math.abs(y - north)) < widthM / 2);
    this.labels.replaceChildren(
      ...(near.length <= NAMED_NODES_MAX ? near : []).map((node) => label(node, node.name)),
      ...(board.plan?.exits ?? []).map((exit) => label(this.xy(exit), `Exit: ${exit.name}`)),
      svg("path", this.pin ? { class: "pin", d: "M-10 0H10M0-10V10", transform: at(this.xy(this.pin)) } : {}));
  }
}

function around(points, margin) {
  const [xs, ys] = ["x", "y"].map((axis) => (points.length ? points.map((point) => point[axis]) : [0]));
  const [left, right, low, high] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  return [(left + right) / 2, (low + high) / 2, Math.max(margin * Math.max(right - left, high - low), 1200)];
}

