"""Every method on the lattice case, over the four global fits: the table of docs/priors.md.

All methods see the same noise draws, through ``infer``. Each fit's scores are added to ``--log``
as it ends, and a later run takes them from there.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from cases import FITS, bulk, draws_at_points, lattice_case, score, truth

import bayes_pdf as bp
from bayes_pdf.replicas.scores import crps
from bayes_pdf.runtime.progress import track

METHODS = {
    **{name: (name, {}) for name in ("decoder", "parametric", "toy", "gp", "nngp", "ntk")},
    "seed-ensemble": ("seed-ensemble", {}),
    "seed-ensemble, toy family": ("seed-ensemble", {"family": "toy"}),
    "seed-ensemble, toy family, seeds alone": (
        "seed-ensemble",
        {"family": "toy", "sources": "seed"},
    ),
    "network-ensemble": ("network-ensemble", {}),
}
COLUMNS = ("68% covers", "95% covers", "68% half-width", "mean error", "CRPS")

type Scores = dict[tuple[str, int], dict]


def one_fit(method: str, fit: str, seed: int) -> dict:
    prior, options = METHODS[method]
    data, true = lattice_case(fit, seed), truth(fit, 2.0)
    start = time.process_time()
    try:
        result = bp.infer(data, prior, options=options, seed=seed, draws=500, progress=False)
    except (bp.FitError, bp.ConvergenceError) as error:
        return {"failure": str(error)}
    seconds, draws = time.process_time() - start, draws_at_points(result)
    relative = (crps(draws, true) / abs(true))[bulk(true)]
    return score(draws, true) | {"CRPS": 100 * relative.mean(), "seconds": seconds}


def measure(methods: list[str], repeats: int, log: Path) -> dict[str, Scores]:
    found: dict[str, Scores] = {method: {} for method in METHODS}
    for line in map(json.loads, log.read_text().splitlines() if log.exists() else []):
        if line["seed"] < repeats:
            found[line["method"]][line["fit"], line["seed"]] = line
    for method in methods:
        cases = [(fit, seed) for seed in range(repeats) for fit in FITS]
        for fit, seed in track([case for case in cases if case not in found[method]], method):
            line = {"method": method, "fit": fit, "seed": seed} | one_fit(method, fit, seed)
            found[method][fit, seed] = line
            with log.open("a") as file:
                print(json.dumps(line), file=file)
    return found


def mean_and_error(values: dict[tuple[str, int], float]) -> str:
    """Each global fit weighs the same, and the error is that of the noise draws alone."""
    groups = [[v for (fit, _), v in values.items() if fit == name] for name in FITS]
    groups = [group for group in groups if group]
    if not groups:
        return "none"
    error = np.sqrt(sum(np.var(group, ddof=1) / len(group) for group in groups)) / len(groups)
    return f"{np.mean([np.mean(group) for group in groups]):.1f} ± {error:.1f}"


def print_methods(found: dict[str, Scores]) -> None:
    titles = ["Method", "Fits", "Failed", *COLUMNS, "CRPS above the decoder's", "CPU s"]
    print(f"| {' | '.join(titles)} |\n|{' --- |' * len(titles)}")
    default = {case: line["CRPS"] for case, line in found["decoder"].items() if "CRPS" in line}
    for method, lines in found.items():
        if not lines:
            continue
        done = {case: line for case, line in lines.items() if "failure" not in line}
        cells = [method, str(len(lines)), str(len(lines) - len(done))]
        for column in COLUMNS:
            # A fit that failed has no band, and so covers nothing.
            counted = lines if "covers" in column else done
            cells.append(mean_and_error({c: line.get(column, 0) for c, line in counted.items()}))
        excess = {case: done[case]["CRPS"] - default[case] for case in done if case in default}
        cells.append("" if method == "decoder" else mean_and_error(excess))
        cells.append(f"{np.median([line['seconds'] for line in done.values()]):.1f}")
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10, help="noise draws for each fit")
    parser.add_argument("--methods", nargs="*", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--log", type=Path, default=Path("methods.jsonl"))
    arguments = parser.parse_args()
    print_methods(measure(arguments.methods, arguments.repeats, arguments.log))
