"""What `compare` and `explore` share: one quiet run of a model, and the check that it repeats."""
