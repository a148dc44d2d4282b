"""A node with a screen. `observer` fills the `board` from the mesh; all the rest shows it."""
