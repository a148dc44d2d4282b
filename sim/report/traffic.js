
// Draws the roads and a chart for each group, and returns what shows the cars of one shot.
function trafficPainter({ shapes, cars, groups, households, out, caught }) {
  const [all, moving, queued] = ["all", "moving", "queued"].map((name) => svg("path", { class: name }));
  map.pictures.append(svg("g", { class: "roads" }, all, moving, queued));
  all.setAttribute("d", Object.values(shapes).join(""));

  byId("people").hidden = false;
  byId("people-note").textContent = `${thousands(out)} of ${thousands(households)} households got out, `
    + `and the fire caught ${thousands(caught)}. `
    + "Blue: % warned. Green: % out of town. Minutes count from the warning. "
    + "How each group hears and responds is assumed.";
  const first = stretched ? shotAt(DATA.onsetS) : 0; // Nobody leaves on a calm day.
  const times = shots.slice(first).map((shot) => shot.time);
  const charts = groups.map((group) => {
    const half = group.out_min === null ? "" : `; half out in ${Math.round(group.out_min)} min`;
    const chart = new TimeChart(byId("people-charts"),
      { title: group.name, note: `${thousands(group.households)} homes${half}`, marks: [times[0], DATA.endS], clock, onSeek: seek });
    chart.axes(100);
    chart.root.append(
      svg("path", { class: "chosen", d: chart.line(times, group.warned.slice(first)) }),
      svg("path", { class: "median", d: chart.line(times, group.outBy.slice(first)) }),
      chart.cursor);
    return chart;
  });
  return (index) => {
    [moving, queued].forEach((path, i) =>
      path.setAttribute("d", cars[index][i].map((link) => shapes[link] ?? "").join("")));
    charts.forEach((chart) => chart.seek(shots[Math.max(index, first)].time));
  };
}
