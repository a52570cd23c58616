"""Gaussian processes whose kernels are those of an infinitely wide network.

``nngp`` is the network's own prior, so its posterior is that of a Bayesian network. ``ntk`` is the
process whose kernel is the neural tangent kernel. Neither posterior is the ensemble that gradient
descent reaches, at any time: that is ``network-ensemble``.
"""

from collections.abc import Callable

from bayes_pdf.ntk.kernels import Activation, Inputs, infinite_width_kernels, input_features
from bayes_pdf.physics.hadrons import Hadron
from bayes_pdf.priors.process import Envelope, GaussianProcessPrior
from bayes_pdf.priors.process_kernels import POINTS, FixedKernel, Setting


def _network_prior(*, tangent: bool, usual_sigma: float) -> Callable[..., GaussianProcessPrior]:
    def create(
        hadron: Hadron,
        scale: float,
        *,
        activation: Activation = "tanh",
        depth: int = 2,
        c_w: float = 4.0,
        c_b: float = 1.0,
        inputs: Inputs = "x-log",
        sigma: Setting = usual_sigma,
        valence_a: Setting = 0.6,
        valence_b: Setting = 1.0,
        sea_a: Setting = -0.1,
        sea_b: Setting = 4.0,
    ) -> GaussianProcessPrior:
        """x·q is σ x^a (1−x)^b times a network of ``depth`` hidden layers, for each process.

        An exponent of 0 leaves its factor out. A pair is a range to integrate over.
        """
        nngp, ntk = infinite_width_kernels(
            input_features(POINTS, inputs), activation=activation, depth=depth, c_w=c_w, c_b=c_b
        )
        kernel = FixedKernel.create(ntk if tangent else nngp)
        valence = Envelope.create("valence", sigma, valence_a, valence_b)
        sea = Envelope.create("sea", sigma, sea_a, sea_b)
        return GaussianProcessPrior.create(hadron, scale, kernel, valence, sea)

    return create


nngp_prior = _network_prior(tangent=False, usual_sigma=1.0)
# The NTK adds a term for each layer, so it is several times the NNGP kernel.
ntk_prior = _network_prior(tangent=True, usual_sigma=0.5)
