"""A scenario of a real town, from its map: `tocsin scenario`."""
