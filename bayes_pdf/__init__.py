"""Parton distributions with calibrated error bands from Mellin moments.

>>> import bayes_pdf as bp
>>> posterior = bp.infer(bp.read_data("moments.csv"))

Each name is imported on first use, so that importing the package costs nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
