"""What measurements would do to a global fit, whose LHAPDF set serves as the prior."""

from bayes_pdf.analysis.impact.run import impact
from bayes_pdf.analysis.impact.stored import read_impact

__all__ = ["impact", "read_impact"]
