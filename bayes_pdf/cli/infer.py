"""``bayes-pdf infer``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bayes_pdf.errors import InputError
from bayes_pdf.runtime.files import atomic_path

_PLOT_SUFFIXES = (".png", ".pdf", ".svg")


def infer(
    data: Annotated[
        list[Path],
        Argument(
            help="Tables with columns flavor, power, value, error, scale; or linear data, as a"
            " folder or .npz file of matrix, x, values and covariance."
        ),
    ],
    out: Annotated[Path, Option(help="The netCDF result to write.")],
    prior: Annotated[
        str,
        Option(
            help="decoder, parametric, toy, gp, nngp, ntk, seed-ensemble, network-ensemble,"
            " or the folder that train wrote."
        ),
    ] = "decoder",
    method: Annotated[str, Option(help="nuts or svi.")] = "nuts",
    hadron: Annotated[
        str | None, Option(help="proton, pion or kaon.", show_default="the table's, or proton")
    ] = None,
    polarization: Annotated[
        str | None,
        Option(
            help="Only unpolarized data can be fitted.", show_default="the table's, or unpolarized"
        ),
    ] = None,
    covariance: Annotated[
        Path | None, Option(help="A square matrix without a header, in row order.")
    ] = None,
    scale: Annotated[
        float | None,
        Option(help="In GeV. It must be that of the data.", show_default="the table's"),
    ] = None,
    flavor: Annotated[
        str | None,
        Option(
            help='What the matrix of linear data acts on, such as "u+ - d+".',
            show_default="the data's own",
        ),
    ] = None,
    option: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A setting of the prior. May repeat.")
    ] = None,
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

    if out.is_dir():
        raise InputError(f"{out}: it is a folder. --out names the file to write.")
    plot = plot or out.with_suffix(".png")
    _check_outputs(out, plot, [*data, covariance])
    measurements = bp.read_data(
        *data,
        covariance=covariance,
        flavor=flavor,
        hadron=hadron,
        polarization=polarization,
        scale=scale,
    )
    result = bp.infer(
        measurements,
        prior,
        options=_named(option or []),
        method=method.lower(),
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


def _check_outputs(out: Path, plot: Path, inputs: list[Path | None]) -> None:
    if plot.suffix.lower() not in _PLOT_SUFFIXES or plot.is_dir():
        raise InputError(f"{plot}: the plot must be a file ending in {', '.join(_PLOT_SUFFIXES)}.")
    if out.resolve() == plot.resolve():
        raise InputError(f"{out}: --out names the netCDF result, such as post.nc; --plot the plot.")
    for target in (out, plot):
        if target.resolve() in [path.resolve() for path in inputs if path]:
            raise InputError(f"{target}: that is an input, and would be overwritten.")


def _named(settings: list[str]) -> dict[str, object]:
    """``name=value`` pairs. A value with commas is a list."""
    options: dict[str, object] = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--option takes NAME=VALUE, not {setting!r}.")
        options[name.strip()] = value.split(",") if "," in value else value
    return options
