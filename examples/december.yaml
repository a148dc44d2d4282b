# The demo's town in a dull December. Its nodes halt between readings, and a fire starts at night.
name: Foothill town in December
start: 2027-12-14T18:00:00-08:00
duration_h: 7.5

terrain: {size_m: 6000, town_radius_m: 600, seed: 3}
weather: {wind_m_s: 6, wind_from_deg: 240, sunshine: 0.35, temperature_c: [3, 12]}
nodes: {rule: grid, count: 30, spacing_m: 550}
hardware: {waker: timer, charge: 0.38}  # After a dull week: a wake every 5 or 6 minutes.

fires:
  - {at_h: 6.2, place: {east_m: -2100, north_m: -1200}}
