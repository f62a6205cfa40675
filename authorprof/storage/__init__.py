"""A trained model in memory (`model`) and on disk (`store`)."""
