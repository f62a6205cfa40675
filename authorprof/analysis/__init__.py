"""Analyses of a population of authors: class prevalence, sampling and keywords."""
