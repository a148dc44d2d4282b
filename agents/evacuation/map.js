const { summary, features } = DATA;
const all = (kind) => features.filter((feature) => feature.properties.kind === kind)
  .map(({ geometry, properties }) => ({ at: geometry.coordinates, ...properties }));
// Names would overprint each other on the map: A to Z, then A2 and so on.
const letter = (i) => String.fromCharCode(65 + i % 26) + (i < 26 ? "" : Math.floor(i / 26) + 1);
const [ends, roads, trapped, junctions] =
  [[...all("exit"), ...all("shelter")], all("road"), all("trapped"), all("junction")];

const shown = [...roads.filter((road) => road.vehicles).flatMap((road) => road.at),
  ...[...ends, ...trapped].map((place) => place.at)];
const shrink = Math.cos((shown[0][1] * Math.PI) / 180);
const xy = ([lon, lat]) => [(lon - shown[0][0]) * shrink * METRES_PER_DEGREE, (shown[0][1] - lat) * METRES_PER_DEGREE];
const [[left, right], [top, bottom]] = [0, 1].map((axis) => shown.map((at) => xy(at)[axis])
  .reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]));
const margin = 0.1 * Math.max(right - left, bottom - top, 500);

const line = (points) => `M${points.map((at) => xy(at).map(Math.round).join(" ")).join("L")}`;
const mark = (at, tip, ...shapes) =>
  svg("g", { transform: `translate(${xy(at)}) scale(${margin / 62})` }, svg("title", {}, tip), ...shapes);
const busiest = roads.reduce((most, road) => Math.max(most, road.vehicles), 1);

byId("map").append(svg("svg",
  { viewBox: [left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin] },
  svg("path", { class: "quiet", d: DATA.roads.map(line).join("") }),
  svg("path", { class: "unsafe", d: roads.filter((r) => r.unsafe_min !== null).map((r) => line(r.at)).join("") }),
  ...roads.filter((road) => road.vehicles).toSorted((a, b) => a.wait_min - b.wait_min).map((road) => svg("path", {
    class: road.wait_min > 5 ? "waiting" : "flowing",
    "stroke-width": 0.6 + 7 * Math.sqrt(road.vehicles / busiest),
    d: line(road.at),
  }, svg("title", {}, `${road.name}: ${thousands(road.vehicles)} cars, ${road.wait_min} min wait`))),
  ...all("inbound").map((route) => svg("path", { class: "inbound", d: line(route.at) })),
  ...trapped.map((t) => mark(t.at, `${t.vehicles} at ${t.name}: ${t.reason}`, svg("circle", { r: 2.5 }))),
  ...junctions.map((junction, i) => mark(junction.at, "Junction to manage",
    svg("circle", { r: 9, fill: "#fff", stroke: "#1e252b" }), svg("text", { y: 5 }, `${i + 1}`))),
  ...ends.map((end, i) => mark(end.at, end.name,
    svg("rect", { x: -6, y: -6, width: 12, height: 12, fill: "#1f7a6d", stroke: "#fff" }),
    svg("text", { y: -11 }, letter(i))))));

byId("headline").textContent = summary.trapped
  ? `${thousands(summary.evacuated)} households get out in ${Math.ceil(summary.clearance_min)} minutes; ${thousands(summary.trapped)} cannot.`
  : `All ${thousands(summary.vehicles)} households get out in ${Math.ceil(summary.clearance_min)} minutes.`;
const fewer = summary.evacuated - summary.nearest_exit_evacuated;
byId("tiles").append(...[
  [`${summary.clearance_min} min`, "until the last car is out"],
  [`${summary.mean_min} min`, "for the average car"],
  [`${summary.nearest_exit_min} min`, `by the nearest exit${fewer > 0 ? `, with ${thousands(fewer)} more trapped` : ""}`],
  [`${summary.lower_bound_min} min`, "no plan can be quicker"],
].map(([figure, meaning]) =>
  html("div", { class: "card" }, html("b", {}, figure), html("span", { class: "soft" }, meaning))));

const reasons = Map.groupBy(trapped, (group) => group.reason);
const panels = {
  "Trapped": [...reasons].map(([reason, groups]) =>
    `${thousands(groups.reduce((sum, group) => sum + group.vehicles, 0))}: ${reason}`),
  "Exits and shelters": ends.map((end, i) =>
    `${letter(i)}. ${end.name}: ${thousands(end.vehicles)} cars${end.capacity === null ? "" : ` of ${thousands(end.capacity)}`}`),
  "Green time at the worst junctions": junctions.map(({ green }, i) =>
    `${i + 1}. ${green.map(({ approach, share }) => `${approach} ${Math.round(100 * share)}%`).join("; ")}`),
  "Ways in for responders": all("inbound").map((route) =>
    `To ${route.name}, ${route.minutes} min: ${route.via.join(", ")}`),
};
byId("side").append(...Object.entries(panels).filter(([, lines]) => lines.length).map(([title, lines]) =>
  html("section", { class: "card" }, html("h2", {}, title), ...lines.map((text) => html("p", {}, text)))));
document.body.dataset.ready = "true";
