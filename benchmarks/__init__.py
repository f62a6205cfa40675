"""Benchmarks against the peer: the recipe that won PAN 2017 and 2018."""
