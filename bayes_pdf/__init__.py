"""Parton distributions with calibrated error bands from Mellin moments."""
