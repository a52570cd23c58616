"""The ``bayes-pdf`` command.

Each module here is one command, a function of the same name. It imports its physics only when it
runs, so that ``--help`` is quick.
"""

import sys
from pkgutil import iter_modules, resolve_name

import typer

from bayes_pdf.errors import BayesPdfError

app = typer.Typer(
    help="Parton distributions with calibrated error bands from Mellin moments.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in iter_modules(__path__):
    if not module.name.startswith("_"):
        app.command()(resolve_name(f"{__name__}.{module.name}:{module.name}"))


def main() -> None:
    try:
        app()
    except BayesPdfError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
