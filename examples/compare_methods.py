"""Fit the pion's moments under several priors, write the report, and draw a figure for a paper."""

import argparse
from pathlib import Path

import xarray as xr
from matplotlib.figure import Figure

import bayes_pdf as bp


def paper_figure(comparison: xr.DataTree, out: Path) -> None:
    figure = Figure(figsize=(10.5, 3.3), dpi=90, layout="constrained")
    bands, ratios, information = figure.subplots(1, 3)
    bp.plot_methods(comparison, "u-", bands)
    bp.plot_ratios(comparison, "u-", ratios)
    bp.plot_information(comparison, "u-", information)
    figure.legend(
        *bands.get_legend_handles_labels(), loc="outside lower center", ncols=8, frameon=False
    )
    figure.savefig(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="every method, with the ensembles")
    parser.add_argument("--out", type=Path, default=Path("compare_methods.html"))
    arguments = parser.parse_args()

    data = bp.read_data(Path(__file__).with_name("pion_moments.csv"))
    comparison = bp.compare(data) if arguments.all else bp.compare(data, ["decoder", "gp", "nngp"])
    print(bp.comparison_summary(comparison))
    bp.write_comparison(comparison, stored := arguments.out.with_suffix(".nc"))
    bp.write_report(stored, arguments.out)
    paper_figure(comparison, picture := arguments.out.with_suffix(".png"))
    print(f"\nWrote {arguments.out}, {stored} and {picture}")
