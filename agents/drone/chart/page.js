const { view: [west, south, east, north], route, ends, zones, risks, evidence } = DATA;
const [WIDTH, HEIGHT] = [800, 600];
const percent = (share) => `${Math.round(100 * share)}%`;
const xy = ([lon, lat]) => [
  (((lon - west + 540) % 360) - 180) / (east - west) * WIDTH, (north - lat) / (north - south) * HEIGHT];
const path = (points) => `M${points.map((at) => at.map((v) => v.toFixed(1)).join(" ")).join("L")}`;
const line = (points) => path(points.map(xy));
const box = ([w, s, e, n]) => `${line([[w, s], [e, s], [e, n], [w, n]])}Z`;
const track = (waypoints) => line(waypoints.map(({ lon, lat }) => [lon, lat]));
const shape = (attributes, tip) => svg("path", attributes, ...(tip ? [svg("title", {}, tip)] : []));
const label = ([x, y], text, attributes = {}) => svg("text", { x, y, ...attributes }, text);
const dot = (at, r, fill, tip) =>
  svg("circle", { cx: xy(at)[0], cy: xy(at)[1], r, fill, stroke: "#fff" }, svg("title", {}, tip));

function drawMap() {
  const likeliest = risks.reduce((most, risk) => Math.max(most, risk[6]), 0.05);
  const layers = [
    ...risks.map((risk) => shape({ class: "risk", d: box(risk), opacity: 0.75 * risk[6] / likeliest },
      `${percent(risk[6])}. ${risk[7]}`)),
    ...zones.filter((zone) => zone.rings.length).map((zone) =>
      shape({ class: zone.state, d: zone.rings.map((ring) => `${line(ring)}Z`).join("") }, zone.label)),
    ...evidence.flatMap(({ risk, similar }, i) => [
      shape({ class: "explained", d: box(risk) }),
      ...similar.map(([time, lon, lat, kind]) => dot([lon, lat], 2.5, "#1e252b", `${kind}, ${time}`)),
      label(xy([risk[0], risk[3]]), `${i + 1}`)]),
  ];
  if (ends.start) layers.push(shape({ class: "direct", d: line([ends.start, ends.goal]) }));
  if (route) {
    const escape = route.waypoints.filter((at, i) => !i || at.escaping);
    if (route.way_home) layers.push(shape({ class: "home", d: track(route.way_home.waypoints) }));
    layers.push(shape({ class: "flown", d: track(route.waypoints) }), shape({ class: "escape", d: track(escape) }),
      ...route.waypoints.map((at) => dot([at.lon, at.lat], at.wait_s ? 7 : 3, "#1760d4", `${at.time}, ${at.height_m} m`)));
  }
  for (const [name, at] of Object.entries(ends)) {
    layers.push(dot(at, 6, "#1e252b", name), label(xy(at), name, { dy: -12 }));
  }
  const acrossM = (east - west) * METRES_PER_DEGREE * Math.cos((north + south) * Math.PI / 360);
  const barM = 10 ** Math.floor(Math.log10(acrossM / 2.5));
  byId("map").append(svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" }, ...layers),
    html("span", { class: "scale", style: `width: ${percent(barM / acrossM)}; padding: 0; white-space: nowrap` },
      barM < 1000 ? `${barM} m` : `${barM / 1000} km`));

  const keys = [
    [route, "#1760d4", "route"], [route?.way_home, "#1f7a6d", "way home"],
    [route?.leaving.length, "#8a1fb0", "way out"],
    [zones.some((zone) => zone.state === "named"), "#c9241c", "in the way"],
    [zones.some((zone) => zone.state === "closed"), "#efb9b6", "closed"],
    [zones.some((zone) => zone.state === "open"), "#c3c9ce", "open at this height or time"],
    [risks.length, "#e08a00", `predicted, up to ${percent(likeliest)}`],
    [evidence.length, "#1e252b", "similar past events"],
  ];
  byId("legend").append(...keys.filter(([shown]) => shown).map(([, tone, text]) =>
    html("span", { class: "key area", style: `--tone: ${tone}` }, text)));
}

function heightProfile({ waypoints }) {
  const start = Date.parse(waypoints[0].time);
  const points = waypoints.flatMap((at) => [0, at.wait_s].map((wait) => ({
    minute: (Date.parse(at.time) - start) / 60000 + wait / 60,
    flown: at.altitude_m ?? at.height_m,
    ground: (at.altitude_m ?? at.height_m) - at.height_m,
  })));
  const last = Math.max(points.at(-1).minute, 0.1);
  const low = points.reduce((least, at) => Math.min(least, at.ground), Infinity);
  const high = points.reduce((most, at) => Math.max(most, at.flown), low + 1);
  const place = (minute, metres) => [50 + 640 * minute / last, 105 - 90 * (metres - low) / (high - low)];
  const datum = waypoints[0].altitude_m === undefined ? "above the ground" : "above sea level";
  return svg("svg", { class: "plot", viewBox: "0 0 700 130", role: "img" },
    shape({ class: "ground", d: path([[50, 110], ...points.map((at) => place(at.minute, at.ground)), [690, 110]]) }),
    shape({ class: "flown", d: path(points.map((at) => place(at.minute, at.flown))) }),
    label([0, 19], `${Math.round(high)} m`), label([0, 108], `${Math.round(low)} m`),
    label([50, 125], `height ${datum}`), label([690, 125], `${last.toFixed(1)} min`, { "text-anchor": "end" }));
}

function weeklyPattern({ weekly, weekly_seen: seen, hour }) {
  const top = Math.max(...weekly, ...seen);
  const place = (h, rate) => [h * 2.5, 90 - 75 * rate / top];
  return svg("svg", { class: "plot", viewBox: "0 0 420 106", role: "img" },
    shape({ class: "seen", d: path([place(0, 0), ...seen.flatMap((rate, h) => [place(h, rate), place(h + 1, rate)]), place(168, 0)]) }),
    svg("rect", { class: "now", x: hour * 2.5, y: 15, width: 5, height: 75 }),
    shape({ class: "expected", d: path(weekly.map((rate, h) => place(h + 0.5, rate))) }),
    label([0, 10], `Events an hour, up to ${top.toPrecision(2)}: seen (grey), pattern (orange), now (blue)`),
    ...["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].map((day, i) => label([60 * i + 20, 103], day)));
}

const card = (title, ...children) => html("section", { class: "card" }, html("h2", {}, title), ...children);
const paragraphs = (lines) => lines.map((text) => html("p", {}, text));

byId("title").textContent = DATA.title;
byId("headline").textContent = DATA.headline;
drawMap();
if (route) byId("profile").append(heightProfile(route));
if (DATA.notes.length) byId("left").append(card("Check before you fly", ...paragraphs(DATA.notes)));
byId("side").append(
  ...(DATA.reasons.length ? [card("Why", ...paragraphs(DATA.reasons))] : []),
  ...evidence.map((each, i) => card(`${i + 1}. A ${percent(each.risk[6])} chance within two hours`,
    weeklyPattern(each), ...paragraphs(each.sentences),
    html("p", { class: "soft" }, `Similar: ${each.similar.map(([time, , , kind]) => `${kind} ${time.slice(0, 10)}`).join("; ") || "none"}`))));
document.body.dataset.ready = "true";
