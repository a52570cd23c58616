"""Failures that a user can act on. The command line prints these without a traceback."""


class BayesPdfError(Exception):
    """Base class of every error that this package raises on purpose."""


class InputError(BayesPdfError, ValueError):
    """A file, a value or an option cannot be used as given."""


class FitError(BayesPdfError):
    """No curve of the prior fits the data."""


class ConvergenceError(BayesPdfError):
    """The sampler could not reach a posterior that passes its checks."""
