# A node made of your own parts. Make it freeze with: echo -4000 > examples/millidegrees
name: orchard
agents:
  - {use: frost.py, below_c: 1.5}
sensors:
  - {use: thermometer.py, file: millidegrees}
links:
  - {use: udp_link.py, port: 47001, peers: [47002]}

sampling: {fastest_s: 1, calm_s: 2}
