"""Network definitions. Module attribute names are the keys of stored weights and checkpoints."""
