# Roxborough Park, Colorado, on LANDFIRE's terrain and fuel. The nodes and the fire are invented.
# docs/benchmarks.md says where to get the landscape file.
name: Roxborough Park
start: 2027-08-14T13:00:00-06:00
duration_h: 25.5

terrain:
  lcp: ${TOCSIN_DATA:-../../shared/data}/evac/roxborough/landscape.lcp
  crs: EPSG:32613  # The file does not name its own.
  centre: {lat: 39.453, lon: -105.072}
  size_m: 5400

weather: {wind_m_s: 7, wind_from_deg: 150}
nodes: {rule: grid, count: 30, spacing_m: 500, centre: {lat: 39.457, lon: -105.078}}

fires:
  - {at_h: 24, place: {lat: 39.437, lon: -105.061}}

faults:
  - {at_h: 24.05, node: node-12, kind: flat_battery}
