"""Types and steps that the `train` modules of all methods share."""
