# Roxborough Park's real roads and modelled homes. The nodes plan, and the town drives out.
# The groups and their shares are invented. docs/benchmarks.md says where to get the files.
name: Roxborough Park
start: 2027-08-14T13:00:00-06:00
duration_h: 3.5

terrain:
  lcp: ${TOCSIN_DATA:-../../shared/data}/evac/roxborough/landscape.lcp
  crs: EPSG:32613
  centre: {lat: 39.453, lon: -105.072}
  size_m: 5400

weather: {wind_m_s: 7, wind_from_deg: 150}
nodes: {rule: grid, count: 30, spacing_m: 500, centre: {lat: 39.457, lon: -105.078}}

fires:
  - {at_h: 1, place: {lat: 39.437, lon: -105.061}}

people:
  roads: ${TOCSIN_DATA:-../../shared/data}/evac/roxborough/roads.osm.pbf
  origins: ${TOCSIN_DATA:-../../shared/data}/evac/roxborough/households.csv
  exits: ${TOCSIN_DATA:-../../shared/data}/evac/roxborough/exits.csv
  departures: ${TOCSIN_DATA:-../../shared/data}/evac/roxborough/departure_curves.csv
  curve: observed
