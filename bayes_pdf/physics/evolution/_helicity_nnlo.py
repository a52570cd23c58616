"""A script: values of N in, EKO's helicity terms at NNLO out, both in NumPy's format.

It runs in a process of its own with Numba's compiler off, which would take over a minute.
"""

import io
import sys

import numpy as np
from ekore.anomalous_dimensions.polarized.space_like import as3
from ekore.harmonics import cache
from ekore.operator_matrix_elements.polarized.space_like import as2


def terms(n: complex, n_f: int, sums: np.ndarray) -> list[complex]:
    """Seven splitting functions, then the threshold matrix for ``n_f`` light flavours."""
    gammas = [gamma(n, n_f, sums) for gamma in (as3.gamma_nsp, as3.gamma_nsm, as3.gamma_nsv)]
    gammas += list(as3.gamma_singlet(n, n_f, sums).ravel())
    return [*-np.array(gammas), *as2.A_singlet(n, cache.reset(), 0.0, n_f).ravel()]


def at(n: complex) -> np.ndarray:
    if n == 1:  # single terms have poles there that cancel in their sum
        return at(1 + 1e-4j).real
    sums = cache.reset()
    return np.array([terms(n, n_f, sums) for n_f in (3, 4, 5)])


if __name__ == "__main__":
    table = io.BytesIO()
    np.save(table, np.array([at(n) for n in np.load(io.BytesIO(sys.stdin.buffer.read()))]))
    sys.stdout.buffer.write(table.getvalue())
