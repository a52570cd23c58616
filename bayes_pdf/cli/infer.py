"""``bayes-pdf infer``"""

from pathlib import Path
from typing import Annotated

from typer import Option

from bayes_pdf.cli import _data, _theory
from bayes_pdf.runtime.files import atomic_path


def infer(
    data: _data.Data,
    out: Annotated[Path, Option(help="The netCDF result to write.")],
    prior: Annotated[
        str,
        Option(
            help="decoder, parametric, toy, gp, nngp, ntk, seed-ensemble, network-ensemble,"
            " or the folder that train wrote."
        ),
    ] = "decoder",
    method: Annotated[str, Option(help="nuts or svi.")] = "nuts",
    hadron: _data.Hadron = None,
    polarization: _data.Polarization = None,
    covariance: _data.Covariance = None,
    scale: _data.Scale = None,
    flavor: _data.Flavor = None,
    jackknife: _data.Jackknife = None,
    bootstrap: _data.Bootstrap = None,
    configurations: _data.Configurations = None,
    order: _theory.Order = None,
    alpha_s: _theory.AlphaS = None,
    charm_mass: _theory.CharmMass = None,
    bottom_mass: _theory.BottomMass = None,
    option: _data.Settings = None,
    seed: Annotated[int, Option(help="The same seed gives the same draws.")] = 0,
    chains: int = 4,
    draws: Annotated[int, Option(help="Kept draws in each chain.")] = 1000,
    correlation_floor: Annotated[
        float | None,
        Option(help="The least eigenvalue trusted in the correlation matrix.", show_default="0.01"),
    ] = None,
    plot: Annotated[
        Path | None, Option(help="The band plot: .png, .pdf or .svg.", show_default="OUT as .png")
    ] = None,
    log_x: Annotated[bool, Option("--log-x", help="Plot against log x.")] = False,
) -> None:
    """Fit moments or linear data: write the posterior and a band plot, and print a summary."""
    import bayes_pdf as bp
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
    result = bp.infer(
        measurements,
        prior,
        options=_data.named_settings(option),
        method=method.lower(),
        scale=scale,
        theory=_theory.changed_theory(measurements.theory, order, alpha_s, charm_mass, bottom_mass),
        seed=seed,
        chains=chains,
        draws=draws,
        correlation_floor=CORRELATION_FLOOR if correlation_floor is None else correlation_floor,
    )
    text = bp.summary(result)
    # The plot moves into place last, so that a failure in either leaves the earlier pair intact.
    with atomic_path(plot) as scratch:
        bp.plot_bands(result, log_x=log_x).savefig(scratch)
        bp.write_result(result, out)
    print(f"{text}\nWrote {out} and {plot}")
