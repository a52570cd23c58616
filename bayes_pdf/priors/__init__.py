"""Priors over curves."""
