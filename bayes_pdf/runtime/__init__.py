"""Precision, caches, threads, progress and safe writes."""
