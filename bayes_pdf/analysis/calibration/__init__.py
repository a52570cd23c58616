"""Whether a method's bands hold the truth as often as they claim, for given rows and errors."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
