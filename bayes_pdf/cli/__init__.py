"""The ``bayes-pdf`` command. Each command imports its physics only when it runs."""

import sys

import typer

from bayes_pdf.cli.infer import infer
from bayes_pdf.cli.moments import moments
from bayes_pdf.cli.rebuild import rebuild_decoder
from bayes_pdf.errors import BayesPdfError

app = typer.Typer(
    help="Parton distributions with calibrated error bands from Mellin moments.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (infer, moments, rebuild_decoder):
    app.command()(command)


def main() -> None:
    try:
        app()
    except BayesPdfError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
