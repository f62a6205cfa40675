"""From posts to features: normalization, tokenization, hashing and language identification."""
