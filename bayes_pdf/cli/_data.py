"""The DATA arguments, and the options that say how to read them, for every command that fits."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bayes_pdf.errors import InputError

if TYPE_CHECKING:
    from bayes_pdf.physics.measurements import Measurements

_PLOT_SUFFIXES = (".png", ".pdf", ".svg")
_PANEL = "Reading the data"

Data = Annotated[
    list[Path],
    Argument(
        help="Tables (text, xlsx, YAML or JSON) with columns flavor, power, value, error, scale;"
        " linear data, as a folder or .npz file of matrix, x, values and covariance; or YAML"
        " cards of FK tables."
    ),
]
Hadron = Annotated[
    str | None,
    Option(
        help="proton, neutron, pion or kaon.",
        show_default="the table's, or proton",
        rich_help_panel=_PANEL,
    ),
]
Polarization = Annotated[
    str | None,
    Option(
        help="unpolarized, helicity or transversity.",
        show_default="the table's, or unpolarized",
        rich_help_panel=_PANEL,
    ),
]
Covariance = Annotated[
    Path | None,
    Option(help="A square matrix without a header, in row order.", rich_help_panel=_PANEL),
]
Scale = Annotated[
    float | None,
    Option(
        help="In GeV: the scale of the result, and of data that state none.",
        show_default="the lowest of the data",
        rich_help_panel=_PANEL,
    ),
]
Flavor = Annotated[
    str | None,
    Option(
        help='What the matrix of linear data acts on, such as "u+ - d+".',
        show_default="the data's own",
        rich_help_panel=_PANEL,
    ),
]
Jackknife = Annotated[
    Path | None,
    Option(
        help="Jackknife samples, one column for each row of the table: text, .npy or HDF5.",
        rich_help_panel=_PANEL,
    ),
]
Bootstrap = Annotated[
    Path | None,
    Option(help="Bootstrap samples, laid out like those of --jackknife.", rich_help_panel=_PANEL),
]
Configurations = Annotated[
    int | None,
    Option(
        help="How many independent configurations or bins the bootstrap drew from.",
        rich_help_panel=_PANEL,
    ),
]
Settings = Annotated[
    list[str] | None,
    Option("--option", metavar="NAME=VALUE", help="A setting of the prior. May repeat."),
]


def read_measurements(
    data: Sequence[Path],
    *,
    hadron: str | None = None,
    polarization: str | None = None,
    covariance: Path | None = None,
    scale: float | None = None,
    flavor: str | None = None,
    jackknife: Path | None = None,
    bootstrap: Path | None = None,
    configurations: int | None = None,
    outputs: Iterable[Path | None] = (),
) -> "Measurements":
    """Read the data, having made sure that none of the command's ``outputs`` is an input."""
    from bayes_pdf.io.table import read_data

    refuse_overwriting(outputs, [*data, covariance, jackknife, bootstrap])
    return read_data(
        *data,
        covariance=covariance,
        flavor=flavor,
        hadron=hadron,
        polarization=polarization,
        scale=scale,
        jackknife=jackknife,
        bootstrap=bootstrap,
        configurations=configurations,
    )


def plot_beside(out: Path, plot: Path | None) -> Path:
    """Where the figure that goes with a netCDF result is written."""
    if out.is_dir():
        raise InputError(f"{out}: it is a folder. --out names the file to write.")
    plot = plot or out.with_suffix(".png")
    if plot.suffix.lower() not in _PLOT_SUFFIXES or plot.is_dir():
        raise InputError(f"{plot}: the plot must be a file ending in {', '.join(_PLOT_SUFFIXES)}.")
    if out.resolve() == plot.resolve():
        raise InputError(f"{out}: --out names the netCDF result, such as post.nc; --plot the plot.")
    return plot


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    from bayes_pdf.io.text_files import split_part

    sources = {split_part(path)[0].resolve() for path in inputs if path}
    for target in outputs:
        if target and target.resolve() in sources:
            raise InputError(f"{target}: that is an input, and would be overwritten.")


def named_settings(settings: Sequence[str] | None) -> dict[str, object]:
    """``name=value`` pairs. A value with commas is a list."""
    options: dict[str, object] = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--option takes NAME=VALUE, not {setting!r}.")
        options[name.strip()] = value.split(",") if "," in value else value
    return options
