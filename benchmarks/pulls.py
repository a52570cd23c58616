"""Every named prior on the unfluctuated lattice case: the worst pull and number sum rule."""

import argparse

from cases import FITS, lattice_case, print_table

import bayes_pdf as bp
from bayes_pdf.inference.ensembles import ENSEMBLES
from bayes_pdf.priors import PRIORS
from bayes_pdf.replicas.rows import pulls
from bayes_pdf.runtime.progress import track


def worst_of(prior: str) -> dict[str, float]:
    pull, miss = [], []
    for name in track(FITS, prior):
        data = lattice_case(name)
        result = bp.infer(data, prior, progress=False)
        pull.append(abs(pulls(result)).max())
        miss += [abs(bp.moment(result, f, 0) - n).max() for f, n in data.hadron.numbers.items()]
    return {"worst pull": max(pull), "worst number sum rule, 1e-12": 1e12 * float(max(miss))}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("priors", nargs="*", default=[*PRIORS, *ENSEMBLES])
    print_table("Prior", {prior: worst_of(prior) for prior in parser.parse_args().priors}, digits=2)
