"""The agents of a node, its config, and `assembly`, which builds one from the other."""
