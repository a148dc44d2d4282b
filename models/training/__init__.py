"""Self-supervised training and distillation. Needs the `train` extra."""
