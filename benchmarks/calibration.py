"""The figures of docs/calibration.md, on the lattice case. Campaigns resume from ``--folder``."""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from cases import FITS, global_fit, lattice_case, print_table

import bayes_pdf as bp
from bayes_pdf.analysis.calibration import calibrate
from bayes_pdf.report.calibration import calibration_summary, plot_calibration

CAMPAIGNS = {
    "default": lambda: {"simulations": 500},
    "overconfident": lambda: {"simulations": 60, "error_scale": 0.5},
    "prior": lambda: {"simulations": 60, "error_scale": 1e6},
    "levels": lambda: {
        "simulations": 20,
        "truths": [global_fit(name) for name in FITS],
        "levels": "L0,L1,L2",
        "replicas": 4,
    },
}
_TIMED_FITS = 10


def campaign(name: str, folder: Path) -> None:
    start = time.process_time()
    result = calibrate(lattice_case(FITS[0]), out=folder / f"{name}.nc", **CAMPAIGNS[name]())
    print(f"\n{name}: {time.process_time() - start:.0f} CPU s", flush=True)
    print(calibration_summary(result), flush=True)
    plot_calibration(result).savefig(folder / f"{name}.png")


def command_seconds(*arguments: object) -> float:
    """The CPU time of one run of ``bayes-pdf``."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "bayes_pdf", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cost(folder: Path, draws: int) -> None:
    """Each is timed on its second run, with everything compiled."""
    data, table, post = lattice_case(FITS[0], seed=0), folder / "lattice.csv", folder / "post.nc"
    bp.write_data(data, table)
    settings = {"draws": draws, "truths": global_fit(FITS[0]), "progress": False}
    calibrate(data, simulations=1, **settings)
    start = time.process_time()
    ess = calibrate(data, simulations=_TIMED_FITS, **settings)["L1/ess"].values
    each = (time.process_time() - start) / _TIMED_FITS
    rows = {"a fit in a campaign": {"CPU s": each, "ESS": np.median(ess)}}

    for _ in range(2):
        start = time.process_time()
        result = bp.infer(data, draws=draws // 4, progress=False)
        seconds = time.process_time() - start
    rows["bp.infer"] = {"CPU s": seconds, "ESS": json.loads(result.attrs["diagnostics"])["ess"]}
    for _ in range(2):
        seconds = command_seconds("infer", table, "--out", post, "--draws", draws // 4)
    diagnostics = json.loads(bp.read_result(post).attrs["diagnostics"])
    rows["bayes-pdf infer"] = {"CPU s": seconds, "ESS": diagnostics["ess"]}
    for row in rows.values():
        row["campaign's share"] = each / row["CPU s"]
    print_table(f"{draws} draws", rows, digits=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = [*CAMPAIGNS, "cost"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--folder", type=Path, default=Path("campaigns"))
    parser.add_argument("--draws", type=int, nargs="+", default=[1600, 4000], help="for the cost")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for part in arguments.only:
        if part in CAMPAIGNS:
            campaign(part, arguments.folder)
        else:
            for count in arguments.draws:
                cost(arguments.folder, count)
