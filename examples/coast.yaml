# Hurricane Katrina, as NOAA's Grand Isle tide gauge and buoy 42040 recorded it, after six weeks in
# which the nodes learn their sites. The village is invented, and the buoy, which lies 170 km out,
# is moved within radio range. docs/benchmarks.md says where to get the logs.
name: Grand Isle and Katrina
start: 2005-07-15T00:00:00Z
duration_h: 1104

terrain: {centre: {lat: 29.263, lon: -89.957}, size_m: 3000, relief_m: 3, sea_south_of_m: -300}
weather: {temperature_c: [26, 32], humidity_pct: [85, 65]}
nodes: {count: 4, spacing_m: 400, centre: {north_m: 100}}
node:
  sampling: {calm_s: 1800, fastest_s: 300}

gauges:
  - name: pier
    place: {east_m: 100, north_m: -330}
    logs:
      - ${TOCSIN_DATA:-../../shared/data}/detect/coops/grand_isle/CO-OPS_8761724_hr_from2004-11.csv.gz
  - name: buoy
    place: {east_m: 350, north_m: -850}
    logs:
      - ${TOCSIN_DATA:-../../shared/data}/detect/ndbc/42040h2005.txt.gz
