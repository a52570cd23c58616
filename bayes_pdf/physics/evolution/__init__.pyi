from .operators import evolution_operator as evolution_operator
from .operators import evolved_weights as evolved_weights
from .solution import CURVES as CURVES
from .theory import Point as Point
from .theory import Theory as Theory
