"""Decoder networks, their training and their storage."""
