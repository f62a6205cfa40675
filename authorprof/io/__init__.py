"""Reads authors from files, and writes predictions to them."""
