# Two fires 4 km apart, north and south of a town. They are reported as two.
name: Two fires
start: 2027-08-14T12:00:00-07:00
duration_h: 2.5

terrain: {size_m: 7500, town_radius_m: 900, seed: 5}
weather: {wind_m_s: 5, wind_from_deg: 270}
nodes: {rule: grid, count: 49, spacing_m: 700}

fires:
  - {at_h: 2, place: {east_m: -2600, north_m: 2000}}
  - {at_h: 2.1, place: {east_m: -2600, north_m: -2000}}
