# One node on simulated hardware, with no broker and no keys to make.
#   tocsin node examples/laptop-node.yaml
#   tocsin status examples/laptop-node.yaml
name: laptop
place: {lat: 39.0, lon: -121.0}

sensors:
  - use: simulated
    fire_after_s: 20  # Smoke arrives. Alone, a node can only suspect a fire.
gauge: simulated

sampling: {fastest_s: 1, calm_s: 2}
storage: {flush_s: 1}
