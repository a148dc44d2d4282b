"""A seeded campaign of faults on full nodes, checked against the world's truth."""
