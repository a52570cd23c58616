"""Principal component analysis (Sec. III D and Appendix A of arXiv:2312.02278)."""

from typing import NamedTuple

import numpy as np

from bayes_pdf.physics.grid import Floats


class PrincipalComponents(NamedTuple):
    mean: Floats
    axes: Floats
    """[component, feature]: orthonormal, with the largest variance first."""
    spreads: Floats
    """The standard deviation along each axis."""

    @property
    def explained_variance(self) -> Floats:
        """Each component's share of the total variance."""
        return self.spreads**2 / (self.spreads**2).sum()


def principal_components(examples: Floats) -> PrincipalComponents:
    """Those of examples[example, ...], with the other axes flattened."""
    flat = np.asarray(examples, float).reshape(len(examples), -1)
    mean = flat.mean(axis=0)
    centred = flat - mean
    variances, vectors = np.linalg.eigh(centred.T @ centred / len(flat))
    axes = vectors.T[::-1]
    # An eigenvector's sign is arbitrary, and would differ from one LAPACK to another.
    signs = np.sign(np.take_along_axis(axes, abs(axes).argmax(axis=1)[:, None], axis=1))
    return PrincipalComponents(mean, signs * axes, np.sqrt(variances[::-1].clip(0)))
