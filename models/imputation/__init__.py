"""Fill the gaps in a network's readings, knowing that sensors die where the fire is."""
