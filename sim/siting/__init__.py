"""Where the nodes go: `tocsin place`."""
