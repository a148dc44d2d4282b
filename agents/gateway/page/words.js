// The board as the gateway last sent it, and how its facts are put into words.

const board = { nodes: new Map(), hazards: [], warnings: [], burns: [], closures: [], drones: [] };
const QUANTITY_NAMES = { pm25: "PM2.5", pm10: "PM10", co: "Carbon monoxide" };
const LEVEL_WORDS = { stale: "no longer reported", planned: "explained by a burn" };
const LEVEL_ORDER = ["confirmed", "suspected", "stale", "planned", "dismissed"];

const capital = (text) => text[0].toUpperCase() + text.slice(1);
const plural = (n, one, many = `${one}s`) => `${thousands(n)} ${n === 1 ? one : many}`;
const quantityName = (name) => QUANTITY_NAMES[name] ?? capital(name.replaceAll("_", " "));
const hazardTitle = ({ hazard, level }) => `${capital(hazard)} ${LEVEL_WORDS[level] ?? level}`;
const isRaised = ({ level }) => level === "confirmed" || level === "suspected";
const spelt = ({ lat, lon }) => `${lat.toFixed(5)},${lon.toFixed(5)}`;
const distance = (m) => (m < 1000 ? `${m} m` : `${+(m / 1000).toFixed(1)} km`);

const HOURS = new Intl.DateTimeFormat([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const DAYS = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });

// By the gateway's clock, which in a simulation is not the reader's.
function clock(time) {
  const [then, now] = [new Date(time), new Date(board.time)];
  const today = then.toDateString() === now.toDateString();
  return `${today ? "" : `${DAYS.format(then)} `}${HOURS.format(then)}`;
}

function span(seconds) {
  if (seconds < 90) return `${Math.max(Math.round(seconds), 0)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

const since = (time) => `${span((Date.parse(board.time) - Date.parse(time)) / 1000)} ago`;
const ago = (time) => (time ? html("time", { "data-since": time }, since(time)) : "at an unknown time");

function button(label, onclick, kind = "") {
  return Object.assign(html("button", { class: kind, type: "button" }, label), { onclick });
}

// Rebuilds only the children whose facts changed, so that a finger on a button keeps it.
function keep(container, items, build) {
  const old = new Map([...container.children].map((child) => [child.facts, child]));
  const children = items.map((item) => {
    const facts = JSON.stringify(item);
    return old.get(facts) ?? Object.assign(build(item), { facts });
  });
  const wanted = new Set(children);
  for (const child of [...container.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, i) => {
    if (container.children[i] !== child) container.insertBefore(child, container.children[i] ?? null);
  });
}

