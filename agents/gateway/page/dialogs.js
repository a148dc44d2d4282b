// What an operator can do. Each action is a small form that says what will follow from it.

let toastTimer;

function toast(text) {
  Object.assign(byId("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => { byId("toast").hidden = true; }, 5000);
}

const field = (label, name, attributes = {}, kind = "") =>
  html("label", { class: kind }, label, html("input", { name, ...attributes }));
const amount = (label, name, value, min, max) =>
  field(label, name, { type: "number", step: "any", required: "", value, min, max }, "half");
const tick = (label, name) =>
  html("label", { class: "tick" }, html("input", { name, type: "checkbox" }), label);
const choice = (label, name, options, chosen) => html("label", { class: "half" }, label,
  html("select", { name }, ...Object.entries(options).map(([value, text]) =>
    html("option", value === chosen ? { value, selected: "" } : { value }, text))));
const placeField = (at) => field("Centre (tap the map first, or type LAT,LON)", "place",
  { required: "", value: at ? spelt(at) : "", pattern: "\\s*-?[\\d.]+\\s*,\\s*-?[\\d.]+\\s*" });
const placeOf = (text) => text.split(",").map(Number);

// Resolves to whether `submit` went through. Its error stays in the form, with what was typed.
function ask({ title, note = "", fields = [], go, grave, submit, preview }) {
  const problem = html("p", { class: "problem", role: "alert" });
  const quote = html("blockquote");
  const goButton = html("button", { class: grave ? "go grave" : "go" }, go);
  const form = html("form", {}, html("h2", {}, title), html("p", { class: "soft" }, note), ...fields,
    quote, problem, html("div", { class: "buttons" }, button("Back", () => dialog.close()), goButton));
  const dialog = document.body.appendChild(html("dialog", { class: "card" }, form));
  const values = () => Object.fromEntries(new FormData(form));
  let latest = 0;
  form.oninput = async () => {
    const mine = ++latest;
    const text = preview && form.checkValidity() ? await preview(values()).catch(() => "") : "";
    if (mine === latest) quote.textContent = text;
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    goButton.disabled = true;
    try {
      if (await submit(values()) !== false) dialog.close("done");
    } catch (error) {
      problem.textContent = error.message;
    }
    goButton.disabled = false;
  };
  form.oninput();
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => { dialog.remove(); resolve(dialog.returnValue === "done"); };
  });
}

const logIn = () => ask({
  title: "Log in",
  note: session.has_operators ? "Your passphrase unlocks the key that signs what you do."
    : "This gateway has no operator yet. Make one with `tocsin mesh operator`, and start it with --key.",
  fields: [
    field("Name", "name", { required: "", autocomplete: "username", autocapitalize: "none", value: localStorage.operator ?? "" }),
    field("Passphrase", "passphrase", { required: "", type: "password", autocomplete: "current-password" }),
  ],
  go: "Log in",
  async submit(login) {
    localStorage.proof = (await call("login", login)).proof;
    localStorage.operator = login.name;
    await link.open();
  },
});

async function act(request, done) {
  if (!(session.may_act && localStorage.proof) && !await logIn()) return false;
  try {
    await call("act", request);
  } catch (error) {
    if (error.status !== 401) throw error;
    session.may_act = false;
    return act(request, done);
  }
  toast(`${done} Signed, and ${board.cut_off ? "waiting for a link" : "on its way through the mesh"}.`);
}

const actNow = (request, done) => act(request, done).catch((error) => toast(error.message));
const askThenAct = (title, note, go, request, done) =>
  ask({ title, note, go, grave: true, submit: () => act(request, done) });
const reportsOf = (hazard) => hazard.reports.map(({ ref }) => ref);

const acknowledge = (hazard) => actNow(
  { do: "acknowledge", reports: reportsOf(hazard), level: hazard.level, dismissed: hazard.dismissed },
  "Acknowledged.");

const confirmHazard = (hazard) => askThenAct(`Confirm this ${hazard.hazard}?`,
  "You become a witness, for an hour. Volunteers are paged, and sirens nearby may sound.",
  "I have seen it", { do: "confirm", reports: reportsOf(hazard) }, "Confirmed.");

const dismiss = (hazard) => askThenAct(`Dismiss this ${hazard.hazard}?`,
  `Pages and sirens stop for ${plural(hazard.reports.length, "report")}, and a warning that the ` +
  "network raised by itself ends. A new witness or a worse reading raises the alarm again.",
  "Dismiss", { do: "dismiss", reports: reportsOf(hazard) }, "Dismissed.");

const revoke = (node) => askThenAct(`Revoke ${node.name}?`,
  "No node will believe it again, and this cannot be undone. It is for a node that was stolen. " +
  "A thief can still listen until you run `tocsin mesh rekey`.",
  "Revoke for good", { do: "revoke", node: node.id }, "Revoked.");

const approveFlight = ({ id, name, proposal }) => askThenAct(`Let ${name} take off?`,
  `To ${proposal.errand} at ${spelt(proposal)}: ${distance(proposal.length_m)}, ` +
  `${span(proposal.duration_s)}. Make sure that no other aircraft is working there.`,
  "Approve", { do: "flight", drone: id, number: proposal.number }, "Flight approved.");

function warn(about) {
  const request = (v) => ({
    do: "warn", ...v, place: placeOf(v.place), radius_m: Math.round(v.radius_m), exercise: "exercise" in v,
  });
  const hazard = about?.hazard === "surge" ? "surge" : "wildfire";
  return ask({
    title: "Warn the public",
    note: "Every node puts this into each language, and sends it to the phones that it reaches.",
    fields: [
      field("What people call the area", "area", { required: "", maxlength: 60, value: about?.reports?.[0]?.name ?? "" }),
      choice("Tell them to", "action", { evacuate: "Leave now", prepare: "Get ready" }),
      choice("Because of", "hazard", { wildfire: "Wildfire", surge: "Storm surge" }, hazard),
      placeField(about),
      amount("Radius, m", "radius_m", hazard === "surge" ? 50000 : 3000, 1, 500000),
      field("Road to take", "route", { list: "roads", maxlength: 40 }, "half"),
      field("Shelter", "shelter", { maxlength: 40 }),
      tick("This is an exercise", "exercise"),
    ],
    go: "Approve",
    grave: true,
    preview: async (v) => (await call("preview", request(v))).text,
    submit: (v) => act(request(v), "Warning approved."),
  });
}

const endWarning = ({ number, hazard, lat, lon, radius_m, area, exercise }) => askThenAct(
  `End the warning for ${area}?`, "People are told that it has ended.", "End the warning",
  { do: "warn", action: "cancel", number, hazard, place: [lat, lon], radius_m, area, exercise }, "Warning ended.");

const closeRoad = (at) => ask({
  title: "Close a road",
  note: "The evacuation plan goes around it for six hours. A name closes the whole road. " +
    "For one piece of it, tap that on the map first.",
  fields: [field("Road, or LAT,LON", "road", { required: "", list: "roads", value: at ? spelt(at) : "" })],
  go: "Close it",
  submit: ({ road }) => act({ do: "road", road, state: "close" }, "Road closed."),
});

const openRoad = ({ road }) => askThenAct(`Open ${road}?`, "The plan may send people along it again.",
  "Open it", { do: "road", road, state: "open" }, "Road opened.");

const declareBurn = (at) => ask({
  title: "Declare a planned burn",
  note: "Smoke at nodes inside the circle raises no alarm in these hours. Smoke outside it, or heat, " +
    "still does. Keep the circle as small as the smoke allows.",
  fields: [
    field("Name", "name", { maxlength: 60 }), placeField(at),
    amount("Starts in, hours", "starts_h", 0, 0, 144), amount("Lasts, hours", "lasts_h", 4, 0.1, 24),
    amount("Radius, m", "radius_m", 500, 1, 5000),
  ],
  go: "Declare it",
  submit: (v) => act({
    do: "burn", name: v.name, place: placeOf(v.place), radius_m: Math.round(v.radius_m),
    starts_in_s: Math.round(3600 * v.starts_h), duration_s: Math.round(3600 * v.lasts_h),
  }, "Burn declared."),
});

const endBurn = ({ number }) => askThenAct("Call off this burn?",
  "Its smoke raises the alarm from now on, as it should if the burn has escaped.",
  "Call it off", { do: "end_burn", number }, "Burn called off.");

const beginDrill = () => ask({
  title: "Run a drill",
  note: "Volunteers are paged until one answers. Every message says that it is an exercise.",
  fields: [tick("Also text the public channel", "public"), tick("Also sound the sirens, briefly", "siren")],
  go: "Begin the drill",
  submit: (v) => act({ do: "drill", public: "public" in v, siren: "siren" in v }, "Drill begun."),
});

