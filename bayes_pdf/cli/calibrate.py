"""``bayes-pdf calibrate``"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from bayes_pdf.cli import _data
from bayes_pdf.errors import InputError
from bayes_pdf.runtime.files import atomic_path


def calibrate(
    data: _data.Data,
    out: Annotated[
        Path, Option(help="The netCDF campaign to write. The same command resumes or extends it.")
    ],
    prior: Annotated[
        str, Option(help="Any prior, ensemble or folder that infer takes.")
    ] = "decoder",
    truths: Annotated[
        list[str] | None,
        Option(
            help="A prior, an LHAPDF set or an .npz file of curves. May repeat.",
            show_default="the prior itself; decoder for an ensemble",
        ),
    ] = None,
    levels: Annotated[
        str,
        Option(help="Any of L0,L1,L2: exact data, one draw of noise, and replicas of that draw."),
    ] = "L1",
    simulations: Annotated[int, Option(help="Truths to fit at each level.")] = 200,
    method: Annotated[str, Option(help="nuts or svi.")] = "nuts",
    hadron: _data.Hadron = None,
    polarization: _data.Polarization = None,
    covariance: _data.Covariance = None,
    scale: _data.Scale = None,
    flavor: _data.Flavor = None,
    jackknife: _data.Jackknife = None,
    bootstrap: _data.Bootstrap = None,
    configurations: _data.Configurations = None,
    option: _data.Settings = None,
    seed: Annotated[int, Option(help="The same seed gives the same campaign.")] = 0,
    draws: Annotated[int, Option(help="Draws in one fit.")] = 1000,
    replicas: Annotated[int, Option(help="Data sets fitted for each truth at L2.")] = 10,
    error_scale: Annotated[
        float, Option(help="The fits assume this multiple of the errors that are simulated.")
    ] = 1.0,
    correlation_floor: Annotated[
        float | None,
        Option(help="The least eigenvalue trusted in the correlation matrix.", show_default="0.01"),
    ] = None,
    chunk: Annotated[
        int | None, Option(help="Fits that run at once.", show_default="one for each core")
    ] = None,
    plot: Annotated[
        Path | None, Option(help="The plot: .png, .pdf or .svg.", show_default="OUT as .png")
    ] = None,
) -> None:
    """For these rows and errors, does a method's 68% band hold the truth 68% of the time?"""
    from bayes_pdf.analysis import calibration
    from bayes_pdf.physics.measurements import SAME_SCALE
    from bayes_pdf.physics.noise import CORRELATION_FLOOR

    plot = _data.plot_beside(out, plot)
    measurements = _data.read_measurements(
        data,
        hadron=hadron,
        polarization=polarization,
        covariance=covariance,
        scale=scale,
        flavor=flavor,
        jackknife=jackknife,
        bootstrap=bootstrap,
        configurations=configurations,
        outputs=(out, plot),
    )
    if scale and abs(scale / measurements.scale - 1) > SAME_SCALE:
        raise InputError(
            f"A campaign is scored at the scale of the data, {measurements.scale:g} GeV. Leave out"
            " --scale."
        )
    try:
        campaign = calibration.calibrate(
            measurements,
            prior,
            truths=truths or None,
            levels=levels,
            simulations=simulations,
            out=out,
            method=method.lower(),
            seed=seed,
            draws=draws,
            replicas=replicas,
            error_scale=error_scale,
            correlation_floor=CORRELATION_FLOOR if correlation_floor is None else correlation_floor,
            options=_data.named_settings(option),
            chunk=chunk,
        )
    except KeyboardInterrupt:
        print(
            "Interrupted. Finished fits are saved, and the same command resumes.", file=sys.stderr
        )
        raise Exit(130) from None
    from bayes_pdf.report.calibration import calibration_summary, plot_calibration

    print(calibration_summary(campaign))
    with atomic_path(plot) as scratch:
        plot_calibration(campaign).savefig(scratch)
    print(f"Wrote {out} and {plot}")
