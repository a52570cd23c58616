"""Plots and the terminal summary."""
