"""The mesh: keys, frames, gossip, consensus, airtime and links. Only `links` does I/O."""
