"""``infer`` against NumPyro's stock NUTS with parallel chains on ``bp.model``. Use an idle machine.

Each run is a fresh process that keeps 4 × 1000 draws. The clock starts after the imports and covers
compilation and warm-up. Both samplers run once with an empty compilation cache and once with the
cache that this leaves. The measure is ArviZ's smallest bulk ESS over the curves, per second.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from cases import EXAMPLES, FITS, lattice_case, paper_case, print_table

import bayes_pdf as bp

CASES = {
    "pion": lambda: bp.read_data(EXAMPLES / "pion_moments.csv"),
    "lattice": lambda: lattice_case(FITS[0], seed=0),
    "paper": lambda: paper_case(FITS[0]),
}


def ours(data: bp.Measurements) -> Callable[[], np.ndarray]:
    infer = bp.infer
    bp.prior(hadron=data.hadron, scale=data.scale)
    return lambda: infer(data, progress=False)["posterior"]["xf"].values


def stock(data: bp.Measurements) -> Callable[[], np.ndarray]:
    import jax
    import numpyro
    from numpyro.infer import MCMC, NUTS

    numpyro.set_host_device_count(4)
    numpyro.enable_x64()
    jax.config.update("jax_compilation_cache_dir", os.environ["BAYES_PDF_CACHE"])
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # A warm-up of 500 is half of the customary one, and enough here.
    mcmc = MCMC(
        NUTS(bp.model(data)), num_warmup=500, num_samples=1000, num_chains=4, progress_bar=False
    )

    def run() -> np.ndarray:
        mcmc.run(jax.random.key(0))
        return np.asarray(mcmc.get_samples(group_by_chain=True)["xf"])

    return run


def measure(sampler: str, table: str) -> dict[str, float]:
    run = {"ours": ours, "stock": stock}[sampler](bp.read_data(table))
    start = time.perf_counter()
    xf = run()
    seconds = time.perf_counter() - start
    from arviz_stats.base import array_stats

    return {"seconds": seconds, "ess": float(array_stats.ess(xf, chain_axis=0, draw_axis=1).min())}


def in_new_process(command: list[str], cache: Path) -> tuple[str, float, float]:
    """Its output, its wall time, and its peak memory in GB."""
    start = time.perf_counter()
    environment = os.environ | {"BAYES_PDF_CACHE": str(cache)}
    child = subprocess.Popen(
        [sys.executable, *command], stdout=subprocess.PIPE, text=True, env=environment
    )
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return output, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def compare(names: list[str], folder: Path) -> None:
    samplers, commands = {}, {}
    for name in names:
        table = folder / f"{name}.csv"
        bp.write_data(CASES[name](), table)
        for state in ("first run", "cached"):
            print(f"{name}, {state}", file=sys.stderr)
            samplers[f"{name}, {state}"] = row = {}
            for sampler in ("ours", "stock"):
                command = [__file__, "--measure", sampler, str(table)]
                found = json.loads(in_new_process(command, folder / name / sampler)[0])
                row[f"{sampler}, s"] = found["seconds"]
                row[f"{sampler}, ESS/s"] = found["ess"] / found["seconds"]
            row["ratio"] = row["ours, ESS/s"] / row["stock, ESS/s"]
            command = ["-m", "bayes_pdf", "infer", str(table), "--out", str(folder / "post.nc")]
            _, seconds, memory = in_new_process(command, folder / name / "command")
            commands[f"{name}, {state}"] = {"wall time, s": seconds, "peak memory, GB": memory}
    print_table("Sampling", samplers)
    print_table("The whole command", commands, digits=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(*arguments.measure)))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(arguments.cases, Path(scratch))
