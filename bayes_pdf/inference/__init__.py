"""The NumPyro model and the methods that sample it."""
