"""The simulator: real nodes on simulated hardware, in virtual time, in a world that can burn."""
