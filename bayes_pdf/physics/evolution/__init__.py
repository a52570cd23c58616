"""DGLAP evolution, solved in Mellin space and applied as matrices on the grid."""

from bayes_pdf.physics.evolution.operators import evolution_operator, evolved_weights
from bayes_pdf.physics.evolution.solution import CURVES
from bayes_pdf.physics.evolution.theory import Point, Theory

__all__ = ["CURVES", "Point", "Theory", "evolution_operator", "evolved_weights"]
