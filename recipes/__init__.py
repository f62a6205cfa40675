"""How the bundled models and the published figures are made from the corpora."""
