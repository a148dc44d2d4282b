// The cards: what needs somebody now, what is in force, and the log.

const REPORTS_SHOWN = 3;
const REPORTS_LISTED_MAX = 100;
const unfolded = new Set();

const alarmCard = (tone, title, ...parts) =>
  html("section", { class: `card alarm ${tone}` }, html("h2", {}, title), ...parts);
const buttons = (...all) => html("div", { class: "buttons" }, ...all.filter(Boolean));
const note = (...parts) => html("p", { class: "soft" }, ...parts);

function hazardCard(hazard) {
  const { level, reports, answered_by: by } = hazard;
  const open = isRaised(hazard) || level === "stale";
  // The faint edge of a plume reports last, and must not be all that is read of a fire.
  const surest = reports.toSorted((a, b) =>
    a.doubtful - b.doubtful || (b.time ?? "").localeCompare(a.time ?? ""));
  const rows = (some) => html("ul", {}, ...some.map(({ name, role, time, reason }) => html("li", {},
    html("b", {}, name), role === "node" ? "" : ` (${role})`, html("span", { class: "soft" }, " · ", ago(time)),
    html("div", {}, capital(reason)))));
  const shown = open ? REPORTS_SHOWN : 0;
  const more = html("details", unfolded.has(hazard.id) ? { open: "" } : {},
    html("summary", {}, plural(reports.length - shown, shown ? "more report" : "report")));
  more.ontoggle = () => {
    unfolded[more.open ? "add" : "delete"](hazard.id);
    if (more.open && more.children.length === 1) more.append(rows(surest.slice(shown, REPORTS_LISTED_MAX)));
  };
  const answer = { dismissed: `Dismissed by ${by}.`, planned: `The burn was declared by ${by}.` }[level]
    ?? (by ? `Acknowledged by ${by}.` : hazard.needs_answer ? "Nobody has acknowledged it." : "");
  return alarmCard(hazard.hazard === "smoke" && open ? "smoke" : level,
    hazardTitle(hazard),
    html("p", {}, `Near ${reports[0]?.name ?? spelt(hazard)}, ${plural(hazard.witnesses.length, "witness", "witnesses")}.`),
    html("p", {}, html("b", {}, answer)),
    level === "stale" ? note("This is no all-clear: the witnesses may have burnt.") : "",
    buttons(
      open && !by && button("Acknowledge", () => acknowledge(hazard), hazard.needs_answer ? "first" : ""),
      button("Show on map", () => atlas.show(reports)),
      level !== "confirmed" && button("Confirm…", () => confirmHazard(hazard)),
      isRaised(hazard) && hazard.hazard !== "smoke" && button("Warn public…", () => warn(hazard)),
      open && button("Dismiss…", () => dismiss(hazard))),
    shown ? rows(surest.slice(0, shown)) : "", reports.length > shown ? more : "");
}

function flightCard(drone) {
  const { errand, length_m, duration_s } = drone.proposal;
  return alarmCard("flight", `${drone.name} asks to fly`,
    html("p", {}, `To ${errand}: ${distance(length_m)}, ${span(duration_s)}.`),
    buttons(button("Approve the flight…", () => approveFlight(drone), "go"),
      button("Show on map", () => atlas.show([drone, drone.proposal]))));
}

function drillCard({ number, by, answered_by: answerer, results }) {
  return alarmCard("drill", `Exercise: drill ${number}`,
    html("p", {}, `Begun by ${by}. `, html("b", {}, answerer ? `Acknowledged by ${answerer}.` : "Nobody has acknowledged it.")),
    buttons(!answerer && button("Acknowledge", () => actNow({ do: "answer_drill", number }, "Acknowledged."), "first")),
    html("ul", {}, ...results.map(({ node, step, worked, detail }) =>
      html("li", {}, html("b", {}, node), `: ${step} ${worked ? "worked" : "FAILED"}${detail && ` (${detail})`}`))));
}

function drawAlarms() {
  const cards = { hazard: hazardCard, flight: flightCard, drill: drillCard };
  const asking = board.drones.filter(({ proposal }) => proposal && !proposal.approved_by);
  const [urgent, others] = [true, false].map((wanted) =>
    board.hazards.filter((hazard) => isRaised(hazard) === wanted).map((hazard) => ["hazard", hazard]));
  keep(byId("alarms"), [
    ...urgent, ...asking.map((drone) => ["flight", drone]), ...(board.drill ? [["drill", board.drill]] : []), ...others,
  ], ([kind, item]) => cards[kind](item));
}

const line = (title, detail, ...controls) =>
  html("div", { class: "line" }, html("div", {}, html("b", {}, title), note(...[detail].flat())), ...controls);

const ORDER_CARDS = {
  "Public warnings": (warnings) => warnings.map((w) => line(
    `${w.exercise ? "Exercise: " : ""}${w.action === "evacuate" ? "Leave now" : "Get ready"}, ${w.area}`,
    [`Within ${distance(w.radius_m)}. Approved by ${w.by}, `, ago(w.time)], button("End…", () => endWarning(w)))),
  "Evacuation plan": ([plan]) => [
    ...plan.exits.filter((exit) => exit.households).map((exit) =>
      line(`To ${exit.name}`, plural(exit.households, "household"), button("Show", () => atlas.show([exit, ...board.nodes.values()])))),
    plan.stranded ? line("No way out", plural(plan.stranded, "household")) : "",
  ],
  "Closed roads": (closures) => closures.map((c) =>
    line(c.road, `By ${c.by}, until ${clock(c.until)}`, button("Open…", () => openRoad(c)))),
  "Planned burns": (burns) => burns.map((b) => line(b.name || spelt(b),
    `${b.open ? "Now" : clock(b.from)} to ${clock(b.until)}, within ${distance(b.radius_m)}. By ${b.by}`,
    button("Call off…", () => endBurn(b)))),
  "Drones": (drones) => drones.map((d) => line(d.name, [
    d.proposal?.approved_by ? `Approved by ${d.proposal.approved_by} to ${d.proposal.errand}. ` : "",
    ...(d.heard ? [d.flying ? `Flying at ${d.height_m} m` : "On the ground",
      d.battery_percent === null ? ", " : `, battery ${d.battery_percent}%, `, ago(d.heard)] : ["No recent position"]),
  ], button("Show", () => atlas.show([d])))),
  "Agreed patterns": (patterns) => patterns.map((p) =>
    line(capital(p.text), `Found by ${plural(p.witnesses.length, "node")}`)),
};

function drawOrders() {
  const { warnings, plan, closures, burns, drones, patterns } = board;
  const lists = [warnings, plan ? [plan] : [], closures, burns, drones, patterns];
  const cards = Object.keys(ORDER_CARDS).map((title, i) => [title, lists[i]]).filter(([, items]) => items.length);
  keep(byId("orders"), cards, ([title, items]) =>
    html("section", { class: "card" }, html("h2", {}, title), ...ORDER_CARDS[title](items)));
}

function drawLog() {
  const events = board.events.length ? board.events.toReversed() : [{ kind: "off", text: "Nothing has happened yet." }];
  keep(byId("log"), events, ({ kind, time, text }) => html("li", {},
    html("span", { class: `key ${kind}` }), html("time", {}, time ? clock(time) : ""), html("span", {}, text)));
}

