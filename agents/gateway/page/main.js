// Joins the link to the map and the cards, and keeps the banner true.

const BEEP_EVERY_MS = 2000;
const atlas = new Atlas(byId("map"), choose);
const link = new Link(takeNews, drawBanner);
let audio = null;
let linkState = "connecting";
let groundOf = null;

function takeNews({ nodes = [], ...sections }) {
  Object.assign(board, sections);
  for (const node of nodes) board.nodes.set(node.id, node);
  const has = (...names) => names.some((name) => name in sections);
  if (has("hazards")) {
    const rank = (hazard) => LEVEL_ORDER.indexOf(hazard.level) + (hazard.hazard === "smoke" ? 1.5 : 0);
    board.hazards.sort((a, b) => b.needs_answer - a.needs_answer || rank(a) - rank(b));
  }
  byId("main").hidden = false;
  if (has("network")) {
    board.nodes = new Map(nodes.map((node) => [node.id, node]).sort(([a], [b]) => a - b));
    byId("new-closure").hidden = !board.network.has_roads;
    atlas.build();
    loadGround().catch(() => { groundOf = null; });
  }
  if (has("hazards", "drones", "drill")) drawAlarms();
  if (has("warnings", "burns", "closures", "drones", "plan", "patterns")) {
    drawOrders();
    byId("routes-key").hidden = !board.plan;
    atlas.drawOrders();
  }
  if (has("events")) drawLog();
  if (nodes.length || has("hazards")) atlas.draw();
  if (nodes.length || chosenId !== null) drawNodes();
  for (const time of document.querySelectorAll("[data-since]")) time.textContent = since(time.dataset.since);
  document.body.dataset.ready = "true";
}

async function loadGround() {
  if (groundOf === board.network.id) return;
  groundOf = board.network.id;
  atlas.ground = await call("ground");
  byId("roads").replaceChildren(...(atlas.ground.names ?? []).map((value) => html("option", { value })));
  byId("credit").textContent = atlas.ground.lines ? "Any OpenStreetMap roads: © OpenStreetMap contributors" : "";
  if (atlas.ground.lines || atlas.ground.picture) atlas.build();
}

const needsAnswer = () => board.hazards.some((hazard) => hazard.needs_answer) || (board.drill && !board.drill.answered_by);

function headline() {
  if (linkState === "locked") return ["Log in to see the network", "lost"];
  if (linkState === "lost") return [`No connection${board.time ? ` since ${clock(board.time)}` : ""}`, "lost"];
  const worst = board.hazards.find((hazard) => isRaised(hazard) || hazard.level === "stale");
  if (worst) return [`${hazardTitle(worst)}${board.cut_off ? "; cut off from the mesh" : ""}`,
    worst.needs_answer ? "confirmed urgent" : worst.hazard === "smoke" ? "smoke" : worst.level];
  if (board.cut_off) return ["Cut off from the mesh", "lost"];
  const silent = [...board.nodes.values()].filter(({ state }) => state === "silent").length;
  return silent ? [`No alarm; ${plural(silent, "node")} silent`, "fault"] : ["No alarm", "calm"];
}

function drawBanner(state) {
  const locks = state === "locked" && linkState !== "locked";
  linkState = state;
  const [text, tone] = headline();
  const { network } = board;
  if (byId("headline").textContent !== text) byId("headline").textContent = text;
  document.title = `${text} · Tocsin`;
  byId("banner").className = tone;
  byId("where").textContent = network && state !== "locked"
    ? [network.exercise && (board.ended ? "simulation ended" : "simulated"), clock(board.time), network.gateway].filter(Boolean).join(" · ") : "";
  document.body.classList.toggle("adrift", state === "lost");
  Object.assign(byId("login"), { hidden: false, textContent: session.name ? "Log out" : "Log in" });
  if (locks) {
    byId("main").hidden = true;
    if (!document.querySelector("dialog")) logIn();
  }
}

// A screen that has lost its gateway beeps too, lower: otherwise it could not wake anybody.
function beep() {
  if (!audio || !(needsAnswer() || linkState !== "live" || board.cut_off)) return;
  const voice = new OscillatorNode(audio, { type: "square" });
  const pitches = needsAnswer() ? [880, 660, 880, 660] : [220];
  pitches.forEach((hertz, i) => voice.frequency.setValueAtTime(hertz, audio.currentTime + i / 4));
  voice.connect(new GainNode(audio, { gain: 0.25 })).connect(audio.destination);
  voice.start();
  voice.stop(audio.currentTime + pitches.length / 4);
  if (needsAnswer()) navigator.vibrate?.(600);
}

// Browsers allow sound only after a tap, and freeze a page whose screen is off.
byId("sound").onclick = () => {
  audio?.close();
  audio = audio ? null : new AudioContext();
  if (audio) navigator.wakeLock?.request().catch(() => {});
  fill(byId("sound"), { "aria-pressed": Boolean(audio) }, []).textContent = audio ? "Sound on" : "Sound off";
};
setInterval(beep, BEEP_EVERY_MS);

const pointedAt = () => atlas.pin ?? board.nodes.get(chosenId);
byId("login").onclick = () => (session.name ? call("logout", {}).then(() => link.open(), (e) => toast(e.message)) : logIn());
byId("new-warning").onclick = () => warn(pointedAt() ?? board.hazards.find(isRaised));
byId("new-closure").onclick = () => closeRoad(atlas.pin);
byId("new-burn").onclick = () => declareBurn(pointedAt());
byId("headline").onclick = () => scrollTo({ top: 0, behavior: "smooth" });
byId("new-drill").onclick = beginDrill;
byId("revoke").onclick = () => revoke(board.nodes.get(chosenId));
byId("node-close").onclick = () => choose(null);
byId("find").oninput = drawNodes;
link.open();
