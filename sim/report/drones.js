
// Returns what shows each drone, its flight so far, and the roads that are blocked at a time.
function dronePainter(drones, blockages) {
  const [trails, barriers] = ["trails", "barriers"].map((name) => svg("path", { class: name }));
  map.pictures.append(trails, barriers);
  return (time) => {
    const tracks = drones.map(({ track }) => track.filter(([at]) => at <= time));
    const flights = tracks.map((track) => track.slice(track.findLastIndex((fix) => !fix[3])));
    trails.setAttribute("d", flights.map((fixes) =>
      `M${fixes.map(([, x, y]) => `${x} ${-y}`).join("L")}`).join(""));
    barriers.setAttribute("d", blockages.filter(([at]) => at <= time).map(([, x, y]) => `M${x} ${-y}h0`).join(""));
    map.drawDrones(tracks.map((track, i) => {
      const [, x, y, flying] = track.at(-1);
      return { name: drones[i].name, x, y, flying };
    }));
  };
}
