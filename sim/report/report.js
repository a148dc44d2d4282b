const FLAMES_S = 360;
const PLAY_STEP_MS = 130;
const HAZARD = DATA.coastal ? "surge" : "fire";
const STATES = {
  calm: "nothing", smoke: "distant smoke", suspected: `a suspected ${HAZARD}`,
  confirmed: `a confirmed ${HAZARD}`, stale: "old reports, with no all-clear",
};

const shots = DATA.shots.map((shot) => ({
  ...shot,
  hazards: shot.hazards.map((hazard) => // One that only a drone has seen has no node to circle.
    (hazard.witnesses.length ? hazard : { ...hazard, points: [{ x: hazard.at[0], y: hazard.at[1] }] })),
  nodes: shot.nodes.map((row) => Object.fromEntries(DATA.fields.map((key, i) => [key, row[i]]))),
}));
const slider = byId("slider");
let chosen = null;
let player = null;

const localTime = (options) => (time) => new Date(1000 * (DATA.startLocalS + time))
  .toLocaleString("en-GB", { timeZone: "UTC", hour: "2-digit", minute: "2-digit", ...options });
const clock = localTime(DATA.endS > 6 * 86400 ? { day: "numeric", month: "short" } : { weekday: "short" });
const shotAt = (time) => {
  const index = shots.findIndex((shot) => shot.time >= time);
  return index < 0 ? shots.length - 1 : index;
};
const seek = (time) => show(shotAt(time));

const map = new MeshMap(byId("map"), { ...DATA, onSelect: choose });
map.addPicture("terrain").setAttribute("href", DATA.terrain);
const smokePicture = map.addPicture("smoke");
const firePicture = map.addPicture("fire");
const paintFire = await firePainter();

const stretched = DATA.onsetS > DATA.endS / 2;
const marks = [shots[0].time, ...(stretched ? [DATA.onsetS] : []), DATA.endS];
const chart = (title, note) =>
  new TimeChart(byId("charts"), { title, note, marks, clock, onSeek: seek });
const keys = (names) => html("span", {}, ...Object.entries(names).map(([kind, name]) =>
  html("span", { class: `key ${kind}` }, `${name} `)));
const charts = {
  knowledge: chart("Nodes that know", keys({ confirmed: "confirmed", suspected: "suspected", calm: "nothing" })),
  ...(DATA.coastal
    ? { water: chart("Water level", "m above its lowest"), waves: chart("Wave height", "m") }
    : { smoke: chart("Smoke measured", "PM2.5, µg/m³") }),
  sampling: chart("Sampling", "readings an hour"),
  battery: chart("Battery", "% full"),
  mode: chart("Nodes by power mode", keys({ normal: "normal", low: "low", ultra_low: "ultra low" })),
  airtime: chart("Radio airtime", "% of the last hour; dashed is the limit"),
};

const showTraffic = DATA.evacuation ? trafficPainter(DATA.evacuation) : () => {};
const showDrones = dronePainter(DATA.drones, DATA.blockages);
if (!DATA.drones.length) document.querySelectorAll(".of-drones").forEach((each) => each.remove());
if (!DATA.blockages.length) document.querySelectorAll(".of-blockages").forEach((each) => each.remove());
if (!DATA.evacuation) document.querySelectorAll(".of-people").forEach((each) => each.remove());

async function firePainter() {
  const image = Object.assign(new Image(), { src: DATA.arrival });
  await image.decode();
  const canvas = html("canvas", { width: image.width, height: image.height });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(image, 0, 0);
  const coded = context.getImageData(0, 0, image.width, image.height).data;
  const spanS = Math.max(DATA.endS - DATA.ignitionS, 1);
  return (time) => {
    const painted = context.createImageData(image.width, image.height);
    for (let i = 0; i < coded.length; i += 4) {
      const sinceS = time - DATA.ignitionS - ((coded[i] * 256 + coded[i + 1]) / 65535) * spanS;
      if (coded[i + 2] || sinceS < 0) continue;
      const flames = [255, 170 - (110 * sinceS) / FLAMES_S, 20, 255];
      painted.data.set(sinceS < FLAMES_S ? flames : [74, 44, 36, 205], i);
    }
    context.putImageData(painted, 0, 0);
    return canvas.toDataURL();
  };
}

function show(index) {
  const shot = shots[index];
  slider.value = index;
  const burningMin = DATA.ignitionS === null ? -1 : Math.floor((shot.time - DATA.ignitionS) / 60);
  byId("clock").textContent = clock(shot.time) + (burningMin < 0 ? "" : `, ${burningMin} min into the fire`);
  firePicture.setAttribute("href", paintFire(shot.time));
  smokePicture.style.display = shot.smoke ? "" : "none";
  if (shot.smoke) smokePicture.setAttribute("href", shot.smoke);
  map.draw(shot.nodes, shot.hazards, chosen);
  Object.values(charts).forEach((each) => each.seek(shot.time));
  DATA.events.forEach(([time], i) => byId("events").children[i].classList.toggle("later", time > shot.time));
  showTraffic(index);
  showDrones(shot.time);
  showBelief(shot);
  showNode(shot);
}

function showBelief({ hazards }) {
  const lines = hazards.flatMap(({ label, level, count, reason }) => [
    html("p", { class: `key ${level}` }, html("b", {}, label),
      count === 1 ? ", on the word of one witness" : `, on the word of ${count} witnesses`),
    html("p", { class: "soft" }, reason),
  ]);
  byId("belief").replaceChildren(...(lines.length ? lines : [html("p", { class: "key calm" }, "No hazard reported.")]));
}

function showNode(shot) {
  byId("node-name").textContent = chosen === null ? "Pick a node on the map to follow it" : DATA.nodes[chosen].name;
  if (chosen === null) return byId("node").replaceChildren();
  const node = shot.nodes[chosen];
  const facts = node.state in STATES ? {
    "Knows of": STATES[node.state],
    ...readings(node),
    "Battery": `${Math.round(100 * node.charge)}%, ${(node.mode ?? "normal").replace("_", " ")} mode`,
    "Samples": node.interval_s === null ? "never" : `every ${Math.round(node.interval_s)} s`,
  } : { State: node.state === "burnt" ? "burnt" : "no power" };
  byId("node").replaceChildren(...Object.entries(facts).flatMap(([name, value]) =>
    [html("dt", {}, name), html("dd", {}, value)]));
}

function readings(node) {
  const estimated = node.imputed ? ", estimated from its neighbours" : "";
  if (node.water_m !== null) return { "Water level": `${node.water_m.toFixed(2)} m${estimated}` };
  if (node.wave_m !== null) return { "Waves": `${node.wave_m.toFixed(1)} m${estimated}` };
  return { "Smoke": node.pm25 === null ? "no reading" : `${Math.round(node.pm25)} µg/m³${estimated}` };
}

function drawCharts() {
  const times = shots.map((shot) => shot.time);
  const rows = (value) => shots.map((shot) => shot.nodes.map((node) => node.state === "burnt" ? null : value(node)));
  charts.knowledge.stack(times, rows((node) => node.state), ["confirmed", "suspected", "stale", "smoke", "calm"]);
  const measured = (key, zero = 0) => rows((node) => (node.imputed || node[key] === null ? null : node[key] - zero));
  const lowest = measured("water_m").flat().reduce((low, m) => Math.min(low, m ?? low), Infinity);
  charts.smoke?.lines(times, measured("pm25"), chosen);
  charts.water?.lines(times, measured("water_m", lowest), chosen);
  charts.waves?.lines(times, measured("wave_m"), chosen);
  charts.sampling.lines(times, rows((node) => node.interval_s && 3600 / node.interval_s), chosen);
  charts.battery.lines(times, rows((node) => 100 * node.charge), chosen, { top: 100 });
  charts.mode.stack(times, rows((node) => node.mode), ["ultra_low", "low", "normal"]);
  charts.airtime.lines(times, rows((node) => 100 * node.airtime_share), chosen, { limit: 100 * DATA.dutyCycle });
  show(+slider.value);
}

function choose(index) {
  chosen = index === chosen ? null : index;
  drawCharts();
}

function togglePlay() {
  if (!player && +slider.value === shots.length - 1) show(0);
  player = player ? clearInterval(player) : setInterval(() =>
    (+slider.value < shots.length - 1 ? show(+slider.value + 1) : togglePlay()), PLAY_STEP_MS);
  byId("play").textContent = player ? "Pause" : "Play";
}

byId("subtitle").textContent = `Tocsin simulation · ${DATA.name} · ${DATA.nodes.length} nodes · seed ${DATA.seed} · times in ${DATA.zone}`;
byId("headline").textContent = DATA.headline;
byId("tiles").append(...DATA.tiles.map(([figure, meaning]) =>
  html("div", { class: "card" }, html("b", {}, figure), html("span", { class: "soft" }, meaning))));
byId("wind").append(html("i", { style: `rotate: ${DATA.wind.from}deg` }, "↓"),
  ` wind ${Math.round(DATA.wind.speed * 3.6)} km/h (${Math.round(DATA.wind.speed * 2.237)} mph)`);
byId("events").append(...DATA.events.map(([time, kind, text]) => {
  const button = html("button", { class: kind }, html("time", {}, clock(time)), html("span", {}, text));
  button.onclick = () => seek(time);
  return html("li", {}, button);
}));
document.querySelectorAll(".hazard-name").forEach((each) => { each.textContent = HAZARD; });
document.querySelectorAll(DATA.coastal ? ".of-fire" : ".of-sea").forEach((each) => each.remove());
byId("stretched").hidden = !stretched;
byId("play").onclick = togglePlay;
slider.max = shots.length - 1;
slider.oninput = () => show(+slider.value);

// Open a little after the alarm, where there is most to see.
const alarm = DATA.events.find(([time, kind]) => kind === "confirmed" && time >= DATA.onsetS);
slider.value = shotAt(alarm ? alarm[0] + 900 : DATA.endS);
drawCharts();
document.body.dataset.ready = "true";
