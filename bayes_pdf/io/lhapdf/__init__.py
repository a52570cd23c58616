"""LHAPDF sets: their curves, their errors and their moments."""

from bayes_pdf.io.lhapdf.moments import lhapdf_moments
from bayes_pdf.io.lhapdf.pdf_set import PdfSet, read_lhapdf
from bayes_pdf.io.lhapdf.writer import write_lhapdf

__all__ = ["PdfSet", "lhapdf_moments", "read_lhapdf", "write_lhapdf"]
