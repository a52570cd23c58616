"""Accuracy and coverage on global fits, and the decoder against its family. About five minutes."""

import argparse
import json

import numpy as np
from cases import (
    EXAMPLES,
    FITS,
    FLAVORS,
    bulk,
    draws_at_points,
    lattice_case,
    mean_of,
    paper_case,
    print_table,
    score,
    truth,
)

import bayes_pdf as bp
from bayes_pdf.runtime.progress import track


def paper() -> None:
    rows = {}
    for name in track(FITS, "Paper case"):
        data = paper_case(name)
        rows[name] = score(draws_at_points(bp.infer(data, progress=False)), truth(name, data.scale))
    print_table("Paper case, %", rows | {"mean": mean_of(list(rows.values()))})


def closure(name: str, repeats: int, scale: float = 2.0) -> dict[str, float]:
    is_pion = lattice_case(name, scale=scale).hadron.name == "pion"
    flavors = FLAVORS[:2] if is_pion else FLAVORS
    true = abs(truth(name, scale, flavors))  # the pion set is a π⁻
    results = (
        bp.infer(lattice_case(name, seed, scale), seed=seed, draws=500, progress=False)
        for seed in track(range(repeats), f"{name} at {scale} GeV")
    )
    return mean_of([score(draws_at_points(result, flavors), true) for result in results])


def lattice(repeats: int) -> None:
    rows = {name: closure(name, repeats) for name in FITS}
    print_table(
        f"Lattice case, {repeats} noise draws, %", rows | {"mean": mean_of(list(rows.values()))}
    )
    others = [("NNPDF31_nnlo_as_0118", 2.0), ("CT18NNLO", 1.3), ("CT18NNLO", 5.0)]
    others += [("xFitterPI", scale) for scale in (1.0, 2.0, 5.0)]
    rows = {f"{name}, {scale:g} GeV": closure(name, repeats // 2, scale) for name, scale in others}
    print_table(f"Other fits and scales, {repeats // 2} noise draws, %", rows)


def agreement() -> None:
    cases = {name: lattice_case(name, seed=0) for name in FITS}
    cases["pion"] = bp.read_data(EXAMPLES / "pion_moments.csv")
    rows = {}
    for name in track(list(cases), "Agreement"):
        flavors = FLAVORS[:2] if name == "pion" else FLAVORS
        nuts, family, svi = (
            bp.infer(cases[name], prior, method=method, progress=False)
            for prior, method in (("decoder", "nuts"), ("parametric", "nuts"), ("decoder", "svi"))
        )
        rows[name] = row = {}
        for label, tried, reference in (("decoder/family", nuts, family), ("SVI/NUTS", svi, nuts)):
            ours, theirs = (draws_at_points(result, flavors) for result in (tried, reference))
            inside = bulk(theirs.mean(axis=0))
            shift = abs(ours.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0)
            row[f"{label} shift, σ"] = np.median(shift[inside])
            row[f"{label} width"] = np.median((ours.std(axis=0) / theirs.std(axis=0))[inside])
        row["Pareto k"] = json.loads(svi.attrs["diagnostics"])["pareto_k"]
    print_table("Medians over the bulk", rows, digits=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=24, help="noise draws for each fit")
    parser.add_argument("--only", choices=["paper", "lattice", "agreement"])
    arguments = parser.parse_args()
    parts = {"paper": paper, "lattice": lambda: lattice(arguments.repeats), "agreement": agreement}
    for part in [arguments.only] if arguments.only else parts:
        parts[part]()
