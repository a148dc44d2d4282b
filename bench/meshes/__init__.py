"""The two contenders of the mesh benchmark, and the ground that they share."""
