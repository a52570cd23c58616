"""Measurement tables, LHAPDF sets and result files."""
