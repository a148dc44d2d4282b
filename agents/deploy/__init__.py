"""From a list of sites to running nodes: their folders, the install script, and the check."""
