# A companion computer, set for ArduPilot's simulator. These steps are untried: Tocsin's tests use
# mavsdk's vehicle end. In an ArduPilot checkout:
#   Tools/autotest/sim_vehicle.py -v ArduCopter --console --map --out udp:127.0.0.1:14551
# Here, once the simulated GPS has a fix:
#   tocsin node examples/drone.yaml
#   tocsin observe examples/drone.yaml fire --at -35.3500,149.1652
# Tocsin loads a mission around the zone, and draws it in examples/state/flight.html. As the pilot,
# at MAVProxy's prompt:
#   param set AUTO_OPTIONS 3
#   mode auto
#   arm throttle
name: kestrel
place: {lat: -35.3633, lon: 149.1652}  # Its base, where the simulator starts.

autopilot: {use: mavlink, address: "udpin:127.0.0.1:14551"}  # On an aircraft: /dev/serial0

agents:
  - use: drone
    zones: zones.geojson
    chart: state/flight.html
    aircraft: {speed_m_s: 10, endurance_min: 20}
