"""The three-loop splitting functions and two-loop threshold terms, from the EKO project.

Its libraries are GPL, so they are an optional extra that only NNLO needs. The compiled one is
quick but stops at NLO for helicity, whose terms come from the Python one and are kept on disk.
"""

import hashlib
import io
import os
import subprocess
import sys
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from bayes_pdf.errors import BayesPdfError, InputError
from bayes_pdf.physics.evolution.splitting import Complexes
from bayes_pdf.runtime.files import atomic_path

_KINDS = 7
_MATCHED = [4, 0, 1, 6, 7]  # qq, gg, gq, hg, hq in EKO's matrix on (gluon, light, heavy)
_SCRIPT = Path(__file__).with_name("_helicity_nnlo.py")


def third_loop(moments: tuple[complex, ...], n_f: int, polarization: str) -> Complexes:
    """P[kind, N] for plus, minus, valence, qq, qg, gq and gg."""
    return _terms(moments, n_f, polarization)[:_KINDS]


def matching(moments: tuple[complex, ...], light: int, polarization: str) -> Complexes:
    """A[kind, N] at the pole mass for qq, gg, gq, and the heavy quark from g and from q."""
    return _terms(moments, light, polarization)[_KINDS:][_MATCHED]


@lru_cache(maxsize=32)
def _terms(moments: tuple[complex, ...], n_f: int, polarization: str) -> Complexes:
    if polarization == "transversity":
        raise InputError("NNLO evolution is not available for transversity; choose LO or NLO.")
    library = "ekore" if polarization == "helicity" else "ekore_rs"
    if not find_spec(library):
        raise InputError(
            "NNLO evolution needs the optional extra 'evolution', which is GPL:"
            " pip install '.[evolution]' in a clone. LO and NLO work without it."
        )
    if polarization == "helicity":
        return _helicity(moments)[:, n_f - 3].T
    return np.array([_unpolarized(import_module(library), n, n_f) for n in moments]).T


def _unpolarized(ekore: Any, n: complex, n_f: int) -> list[complex]:
    kinds = ekore.constants.PID_NSP, ekore.constants.PID_NSM, ekore.constants.PID_NSV
    sums = ekore.Cache(n)
    return [
        *(-ekore.ad_us.gamma_ns_qcd(3, kind, sums, n_f, [0] * 3)[2] for kind in kinds),
        *-ekore.ad_us.gamma_singlet_qcd(3, sums, n_f, [0] * 4)[2].ravel(),
        *ekore.ome_us.A_singlet(2, sums, n_f, 0.0)[1].ravel(),
    ]


@lru_cache(maxsize=4)
def _helicity(moments: tuple[complex, ...]) -> Complexes:
    """[N, n_f − 3, term]"""
    from bayes_pdf.runtime.cache import cache_folder

    question = io.BytesIO()
    np.save(question, np.array(moments, complex))
    digest = hashlib.sha256(question.getvalue() + _SCRIPT.read_bytes() + version("eko").encode())
    path = cache_folder() / "evolution" / f"{digest.hexdigest()[:32]}.npz"
    # The archive's checksum exposes damage, and any failure to read it means computing afresh.
    with suppress(Exception), np.load(path) as kept:
        return kept["terms"]

    reply = subprocess.run(
        [sys.executable, "-P", _SCRIPT],
        input=question.getvalue(),
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
    )
    if reply.returncode:
        cause = reply.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise BayesPdfError(f"The extra 'evolution' is installed, but its eko failed: {cause}")
    terms = np.load(io.BytesIO(reply.stdout))
    with suppress(InputError), atomic_path(path) as scratch:
        np.savez(scratch, terms=terms)
    return terms
