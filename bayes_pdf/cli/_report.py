"""The options that say how to draw a report."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bayes_pdf.errors import InputError

_PANEL = "The report"

Page = Annotated[Path, Option(help="The HTML file to write.")]
Lhapdf = Annotated[
    str | None,
    Option(help="A set to draw over the bands: a name, folder or tarball.", rich_help_panel=_PANEL),
]
LogX = Annotated[bool, Option("--log-x", help="Plot against log x.", rich_help_panel=_PANEL)]
Tables = Annotated[
    Path | None, Option(help="A folder for each table as CSV and LaTeX.", rich_help_panel=_PANEL)
]
Figures = Annotated[
    Path | None, Option(help="A folder for each figure as PDF.", rich_help_panel=_PANEL)
]


def check_destinations(out: Path, *folders: Path | None) -> None:
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(f"{out}: --out names the report, a file ending in .html.")
    for folder in (out.parent, *filter(None, folders)):
        nearest = next(path for path in (folder, *folder.resolve().parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest}: that is a file, and a folder is needed.")
