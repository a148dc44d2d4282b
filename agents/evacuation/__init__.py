"""Getting a town out: roads, routes, and a traffic model to judge them by. Needs `[sim]`."""
