"""The default method: stacked linear base learners with calibrated probabilities."""
