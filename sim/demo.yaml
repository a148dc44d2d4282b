# An invented foothill town: a calm day, then a fire upwind.
name: Foothill town
start: 2027-08-14T13:00:00-07:00
duration_h: 25.5

terrain: {size_m: 6000, town_radius_m: 600, seed: 3}
weather: {wind_m_s: 6, wind_from_deg: 240}
nodes: {rule: grid, count: 30, spacing_m: 550}

fires:
  - {at_h: 24, place: {east_m: -2100, north_m: -1200}}

people: {}
drones:
  - {name: drone-1, place: {east_m: 300, north_m: 300}}
blockages:
  - {at_h: 24.1, place: {east_m: 1250, north_m: -240}}

faults:
  - {at_h: 24.05, node: node-12, kind: flat_battery}
