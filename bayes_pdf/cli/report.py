"""``bayes-pdf report``"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from bayes_pdf.cli import _data, _report


def report(
    files: Annotated[
        list[Path], Argument(help="Any mix of what infer, compare and calibrate stored.")
    ],
    out: _report.Page,
    lhapdf: _report.Lhapdf = None,
    log_x: _report.LogX = False,
    tables: _report.Tables = None,
    figures: _report.Figures = None,
) -> None:
    """Write one self-contained HTML report on stored results, comparisons and calibrations."""
    _report.check_destinations(out, tables, figures)
    _data.refuse_overwriting([out], files)
    from bayes_pdf.report.page import write_report

    write_report(files, out, lhapdf=lhapdf, log_x=log_x, tables=tables, figures=figures)
    print(f"Wrote {out}")
