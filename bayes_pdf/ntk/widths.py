"""The network prior at finite width, and how it nears a Gaussian process as the width grows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from bayes_pdf.errors import InputError
from bayes_pdf.ntk.network import Network, check_size
from bayes_pdf.physics.grid import Floats
from bayes_pdf.runtime.progress import track

_MODES = 10
_BLOCK = 2_000_000  # numbers held at a time
_KERNELS = 100


def finite_width(
    network: Network,
    x: ArrayLike,
    widths: Iterable[int] = (8, 16, 32, 64, 128),
    *,
    replicas: int = 1000,
    seed: int = 0,
    progress: bool = True,
) -> xr.Dataset:
    """Ensembles at initialisation, with every hidden layer of ``network`` given each width.

    Given the last hidden layer, f is exactly Gaussian, with a covariance G. So the output layer
    is averaged in closed form, which removes most of the sampling noise: the two-point function
    is ⟨G⟩, and the connected ⟨f⁴⟩ − 3⟨f²⟩² is 3 Var G(x, x). ``four_point`` is that over ⟨f²⟩².
    The NTK is that of the first 100 replicas.
    """
    x, widths = network.features(x)[:, 0], list(widths)
    if replicas < 2 or not widths:
        raise InputError(f"Expected a width and at least 2 replicas, not {widths} and {replicas}.")
    networks = [replace(network, hidden=(width,) * len(network.hidden)) for width in widths]
    check_size(len(x) * max(4 * len(x), replicas) * len(widths), "curves and kernels")
    check_size(max(each.size() for each in networks), "parameters")
    generator = np.random.default_rng(seed)
    ensembles = [
        _at_initialisation(each, x, replicas, generator)
        for each in track(networks, "Drawing networks", progress)
    ]
    result = xr.concat(ensembles, "width")
    modes = np.arange(1, result.sizes["mode"] + 1)
    return result.assign_coords(width=widths, x=x, other_x=x, mode=modes)


def _at_initialisation(
    network: Network, x: Floats, replicas: int, generator: np.random.Generator
) -> xr.Dataset:
    nngp, ntk = network.limit_kernels(x)
    output = network.layers()[-1]
    block = max(1, _BLOCK // (network.size() + len(x) * (len(x) + sum(network.hidden))))
    f, own, spectra, errors = (list[Floats]() for _ in range(4))
    two_point, mean_kernel = np.zeros_like(nngp), np.zeros_like(ntk)
    for start in range(0, replicas, block):
        parameters = network.initialize(generator, min(block, replicas - start))
        entering, leaving = network.forward(parameters, x)
        given = output.c_b + output.c_w / network.hidden[-1] * entering[-1] @ entering[-1].mT
        f.extend(leaving[-1][..., 0])
        own.extend(np.diagonal(given, 0, 1, 2).copy())
        two_point += given.sum(axis=0) / replicas
        if wanted := max(_KERNELS - start, 0):
            kernels = network.tangent_kernel([(w[:wanted], b[:wanted]) for w, b in parameters], x)
            mean_kernel += kernels.sum(axis=0) / min(replicas, _KERNELS)
            spectra.extend(_spectrum(kernels))
            errors.extend(np.linalg.matrix_norm(kernels - ntk) / np.linalg.matrix_norm(ntk))
    pair = ("x", "other_x")
    return xr.Dataset(
        {
            "f": (("replica", "x"), f),
            "two_point": (pair, two_point),
            "nngp": (pair, nngp),
            "two_point_error": np.linalg.norm(two_point - nngp) / np.linalg.norm(nngp),
            "four_point": ("x", 3 * np.var(own, axis=0, ddof=1) / np.diag(two_point) ** 2),
            "mean_ntk": (pair, mean_kernel),
            "limit_ntk": (pair, ntk),
            "ntk_error": np.mean(errors),
            "eigenvalue": ("mode", np.mean(spectra, axis=0)),
            "eigenvalue_spread": ("mode", np.std(spectra, axis=0, ddof=1)),
            "limit_eigenvalue": ("mode", _spectrum(ntk)),
        }
    )


def _spectrum(kernel: Floats) -> Floats:
    return np.maximum(np.linalg.eigvalsh(kernel)[..., ::-1][..., :_MODES], 0)
