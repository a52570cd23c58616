"""The gp, nngp and ntk priors on the lattice case: pulls, sum rules, coverage and time.

About four CPU minutes.
"""

import argparse
import time

from cases import FITS, draws_at_points, lattice_case, mean_of, print_table, score, truth

import bayes_pdf as bp
from bayes_pdf.replicas.rows import pulls
from bayes_pdf.runtime.progress import track

PRIORS = ("gp", "nngp", "ntk")


def unfluctuated(prior: str) -> dict[str, float]:
    """The worst of the four fits, and the time of one once it is compiled."""
    pull, miss, seconds = [], [], []
    for name in track(FITS, f"{prior}, unfluctuated"):
        data, start = lattice_case(name), time.process_time()
        result = bp.infer(data, prior, progress=False)
        seconds.append(time.process_time() - start)
        pull.append(abs(pulls(result)).max())
        miss += [abs(bp.moment(result, f, 0) - n).max() for f, n in data.hadron.numbers.items()]
    return {
        "worst pull": max(pull),
        "worst number sum rule, 1e-12": 1e12 * float(max(miss)),
        "CPU s": min(seconds),
    }


def coverage(prior: str, name: str, repeats: int) -> dict[str, float]:
    results = (
        bp.infer(lattice_case(name, seed), prior, seed=seed, draws=500, progress=False)
        for seed in track(range(repeats), f"{prior}, {name}")
    )
    return mean_of([score(draws_at_points(result), truth(name, 2.0)) for result in results])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=8, help="noise draws for each fit")
    repeats = parser.parse_args().repeats
    print_table("Unfluctuated", {prior: unfluctuated(prior) for prior in PRIORS}, digits=2)
    for prior in PRIORS:
        rows = {name: coverage(prior, name, repeats) for name in FITS}
        title = f"{prior}, {repeats} noise draws, %"
        print_table(title, rows | {"mean": mean_of(list(rows.values()))})
