"""Evolution against the Les Houches tables and CT18, and exported sets against LHAPDF itself.

BAYES_PDF_TEST_DATA names the folder of reference data, and BAYES_PDF_LHAPDF_PYTHON an interpreter
that can import the official ``lhapdf``. A part whose variable is unset is left out.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr
import yaml

import bayes_pdf as bp
from bayes_pdf.analysis.export import export_lhapdf
from bayes_pdf.io.lhapdf.pdf_set import PARTON_SIGNS
from bayes_pdf.physics.evolution import CURVES, Theory, evolution_operator, evolved_weights
from bayes_pdf.physics.grid import DX, Floats, X, interpolation_weights, moment_weights
from bayes_pdf.replicas.compression import pooled_draws, representative_draws
from bayes_pdf.replicas.evolve import evolve, flavors_of

TABLES = {  # (polarization, order, with thresholds): where it stands. All have μ_R = μ_F.
    ("unpolarized", "LO", False): ("table2", "part2"),
    ("unpolarized", "LO", True): ("table2", "part3"),
    ("unpolarized", "NLO", False): ("table3", "part1"),
    ("unpolarized", "NLO", True): ("table4", "part1"),
    ("unpolarized", "NNLO", False): ("table14", "part1"),
    ("unpolarized", "NNLO", True): ("table15", "part1"),
    ("helicity", "LO", False): ("table16", "part2"),
    ("helicity", "LO", True): ("table16", "part3"),
    ("helicity", "NLO", False): ("table17", "part1"),
    ("helicity", "NLO", True): ("table18", "part1"),
}
_TABLE_X = np.array([1e-3, 1e-2, 0.1, 0.3, 0.5, 0.7])
_BULK_X = np.geomspace(0.01, 0.9, 60)

_ASK_LHAPDF = """
import json, sys, lhapdf
lhapdf.setVerbosity(0)
name, partons, xs, scales = json.load(sys.stdin)
pdf_set = lhapdf.getPDFSet(name)
members = pdf_set.mkPDFs()
def curve(signs, x, q):
    values = [sum(s * m.xfxQ(code, x, q) for code, s in signs) for m in members]
    return values[0], values[1], values[-1], pdf_set.uncertainty(values).errsymm
print(json.dumps({
    "xf": [[[curve(signs, x, q) for x in xs] for signs in partons] for q in scales],
    "alpha_s": [members[0].alphasQ(q) for q in scales],
}))
"""


def toy_proton(polarization: str = "unpolarized") -> dict[str, Floats]:
    """The input of the Les Houches tables, at Q² = 2 GeV²."""
    x, y = X, 1 - X
    if polarization == "unpolarized":
        up, down, gluon = 5.1072 * x**0.8 * y**3, 3.06432 * x**0.8 * y**4, 1.7 * x**-0.1 * y**5
        anti_up, anti_down, strange = 0.1939875 * x**-0.1 * y**7, 0.1939875 * x**-0.1 * y**6, 0.4
    else:
        up, down = 1.3 * x**0.7 * y**3 * (1 + 3 * x), -0.5 * x**0.7 * y**4 * (1 + 4 * x)
        anti_up, anti_down, strange = -0.045 * x**0.3 * y**7, -0.055 * x**0.3 * y**7, 0.5
        gluon = 1.5 * x**0.5 * y**5
    seas = {"u+": up + 2 * anti_up, "d+": down + 2 * anti_down}
    return {"u-": up, "d-": down, **seas, "s+": strange * (anti_up + anti_down), "g": gluon}


def evolved(
    curves: dict[str, Floats], start: float, end: float, polarization: str, theory: Theory
) -> dict[str, Floats]:
    blocks = evolution_operator(theory.point(start), theory.point(end), polarization, theory)
    result = {curve: np.zeros(len(X)) for curve in CURVES}
    for (target, source), block in blocks.items():
        result[target] += block @ curves.get(source, 0 * X)
    return result


def les_houches_miss(data: Path, polarization: str, order: str, thresholds: bool) -> float:
    """The largest relative miss of any column of one table, for 1e-3 <= x <= 0.7."""
    file = "LHA.yaml" if polarization == "unpolarized" else "LHA_polarized.yaml"
    name, part = TABLES[polarization, order, thresholds]
    table = yaml.safe_load((data / "reference" / file).read_text())[name][part]
    if (name, part) == ("table16", "part2"):
        table["L_m"][5] = -abs(table["L_m"][5])  # printed without its sign
    start, n_f = 2**0.5, 4 - thresholds
    theory = Theory(order, 0.35, start, n_f, start, 4.5, min_n_f=n_f, max_n_f=4 + thresholds)
    f = evolved(toy_proton(polarization), start, 100.0, polarization, theory)
    anti_up, anti_down = (f["u+"] - f["u-"]) / 2, (f["d+"] - f["d-"]) / 2
    columns = {"L_m": anti_down - anti_up, "L_p": 2 * (anti_down + anti_up)}
    misses = []
    for column, values in table.items():
        curve = columns.get(column, f.get(column.replace("_v", "-").replace("_p", "+")))
        if (printed := np.array(values[4:10], float)).any():
            misses.append(interpolation_weights(_TABLE_X) @ curve / printed - 1)
    return float(np.abs(misses).max())


def ct18_misses(data: Path, order: str = "NNLO") -> dict[str, float]:
    """For each curve, the worst relative miss of its moments 1 to 6 taken from 1.3 to 4 GeV.

    The grid of CT18 sets s = s̄ and c = c̄ at every scale, although NNLO evolution parts them. So
    twice the antiquark is compared as well as q⁺.
    """
    pdf = bp.read_lhapdf(data / "lhapdf" / "CT18NNLO.tar.gz")
    flavors, powers = ["u+", "d+", "u-", "d-", "s+", "s-", "c+", "c-", "g"], range(1, 7)
    low, high = (pdf.moments(flavors, powers, scale)[0] for scale in (1.3, 4.0))
    # CT18 has three flavours at 1.3 GeV, which is its charm mass.
    theory = Theory(order, alpha_s_scale=91.187, min_n_f=3)

    def miss(terms: dict[str, int], power: int) -> float:
        weights = moment_weights(power)
        wanted = {curve: sign * weights for curve, sign in terms.items()}
        pulled = evolved_weights(wanted, start=1.3, end=4.0, theory=theory)
        factors = np.array([pulled.get(f, 0 * X)[-1] / weights[-1] for f in flavors])
        grid = sum(sign * high[flavors.index(curve), power - 1] for curve, sign in terms.items())
        return abs(factors @ low[:, power - 1] / grid - 1)

    compared = {flavor: {flavor: 1} for flavor in flavors if flavor not in ("s-", "c-")}
    compared |= {f"{quark}bar": {f"{quark}+": 1, f"{quark}-": -1} for quark in "sc"}
    return {name: max(miss(terms, power) for power in powers) for name, terms in compared.items()}


def lhapdf_misses(
    python: str, result: xr.DataTree, folder: Path, scales: list[float], members: int | None = None
) -> dict[str, float]:
    """The worst relative misses of the official LHAPDF on the bulk of every curve of a set."""
    flavors = flavors_of(result)
    question = [folder.name, [list(PARTON_SIGNS[f].items()) for f in flavors], [*_BULK_X], scales]
    reply = subprocess.run(
        [python, "-I", "-c", _ASK_LHAPDF],
        input=json.dumps(question),
        env=os.environ | {"LHAPDF_DATA_PATH": str(folder.parent)},
        capture_output=True,
        text=True,
        check=True,
    )
    answer = json.loads(reply.stdout)
    chosen, misses = representative_draws(result, members), {}
    for scale, xf, alpha_s in zip(scales, answer["xf"], answer["alpha_s"], strict=True):
        mean, first, last, error = np.moveaxis(xf, -1, 0)
        draws = pooled_draws(evolve(result, scale))[:, : len(flavors)]
        draws = draws @ interpolation_weights(_BULK_X).T
        size = abs(draws.mean(axis=0))
        bulk = size > 0.1 * size.max(axis=1, keepdims=True)
        valence = bulk & np.array([[f"{f[0]}-" in flavors] for f in flavors])
        ratios = {
            "member 0 / the replicas' mean": (mean / draws[chosen].mean(axis=0))[bulk],
            "single replicas": (1 + (np.array([first, last]) - draws[chosen[[0, -1]]]) / size)[
                :, bulk
            ],
            "error / the replicas' width": (error / draws[chosen].std(axis=0, ddof=1))[bulk],
            "member 0 / the posterior's mean, valence quarks": (mean / draws.mean(axis=0))[valence],
            "member 0 / the posterior's mean, all": (mean / draws.mean(axis=0))[bulk],
            "member 0 − the posterior's mean, in its widths": (
                1 + (mean - draws.mean(axis=0)) / draws.std(axis=0)
            )[bulk],
            "error / the posterior's width, all": (error / draws.std(axis=0))[bulk],
            "alpha_s": alpha_s / Theory().coupling(scale),
        }
        for name, ratio in ratios.items():
            misses[name] = max(misses.get(name, 0.0), float(np.abs(ratio - 1).max()))
    return misses


def main() -> None:
    clock = time.process_time()
    evolved(toy_proton(), 2.0, 100.0, "unpolarized", Theory())
    print(f"First operator, NLO from 2 to 100 GeV: {time.process_time() - clock:.2f} CPU s")
    if data := os.environ.get("BAYES_PDF_TEST_DATA"):
        for case in TABLES:
            print(f"Les Houches {case}: {les_houches_miss(Path(data), *case):.3%}")
        print("CT18:", *(f"{f} {miss:.3%}" for f, miss in ct18_misses(Path(data)).items()))
    python = os.environ.get("BAYES_PDF_LHAPDF_PYTHON")
    for table in sorted((Path(__file__).parents[1] / "examples").glob("*_moments.csv")):
        result = bp.infer(bp.read_data(table), progress=False)
        clock = time.process_time()
        moved = evolve(result, 100.0)
        print(f"{table.name}: evolve takes {time.process_time() - clock:.2f} CPU s")
        rule = bp.recorded_data(result).hadron.momentum_rule | {"b+": 1.0}
        lost = abs(pooled_draws(moved) @ DX @ [rule.get(f, 0) for f in flavors_of(moved)] - 1)
        print(f"  momentum at 100 GeV: median miss {np.median(lost):.0e}, worst {lost.max():.0e}")
        with tempfile.TemporaryDirectory() as scratch:
            folder, clock = Path(scratch) / "Set", time.process_time()
            export_lhapdf(result, folder, progress=False)
            print(f"  export takes {time.process_time() - clock:.1f} CPU s")
            if python:
                scales = [2.0, 2.08, 3.3, 4.9, 10.0, 150.0, 900.0]
                for name, miss in lhapdf_misses(python, result, folder, scales).items():
                    print(f"  {name}: {miss:.3%}")


if __name__ == "__main__":
    main()
