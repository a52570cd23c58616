"""``bayes-pdf export``: a result in, files that other programs read out."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bayes_pdf.errors import InputError


def export(
    result: Annotated[Path, Argument(help="The netCDF file that `infer` wrote.")],
    lhapdf: Annotated[
        Path | None, Option(metavar="DIR/SETNAME", help="The LHAPDF replica set to write.")
    ] = None,
    bands: Annotated[Path | None, Option(help="A CSV file of the 68% and 95% bands.")] = None,
    replicas: Annotated[Path | None, Option(help="A CSV file of the replicas.")] = None,
    members: Annotated[
        int | None, Option(help="The number of replicas, up to 1000.", show_default="100")
    ] = None,
    scale: Annotated[
        float | None, Option(help="Of the CSV files, in GeV.", show_default="the result's")
    ] = None,
    q_min: Annotated[
        float | None, Option(help="The set's lowest scale in GeV.", show_default="the result's")
    ] = None,
    q_max: Annotated[
        float | None, Option(help="The set's highest scale in GeV.", show_default="1000")
    ] = None,
    order: Annotated[
        str | None,
        Option(help="LO, NLO, or NNLO with the extra 'evolution'.", show_default="NLO"),
    ] = None,
    alpha_s: Annotated[
        float | None, Option(help="The coupling at the Z mass.", show_default="0.118")
    ] = None,
    charm_mass: Annotated[
        float | None,
        Option(help="In GeV. Below it charm stops evolving.", show_default="always active"),
    ] = None,
    bottom_mass: Annotated[float | None, Option(help="In GeV.", show_default="4.75")] = None,
    description: Annotated[str, Option(help="Your own words, for the set's SetDesc.")] = "",
    authors: Annotated[str, Option(help="For the set's Authors.")] = "",
) -> None:
    """Write a result as an LHAPDF set, or as CSV bands and replicas at any scale."""
    from bayes_pdf.analysis.export import export_csv, export_lhapdf
    from bayes_pdf.io.results import read_result
    from bayes_pdf.physics.evolution import Theory
    from bayes_pdf.replicas.evolve import recorded_theory

    tables = [path for path in (bands, replicas) if path]
    _check_outputs(result, lhapdf, tables)
    if scale is not None and not tables:
        raise InputError("--scale is for the CSV files. A set covers --q-min to --q-max.")
    if not lhapdf and (q_min is not None or q_max is not None):
        raise InputError("--q-min and --q-max are for --lhapdf. The CSV files take --scale.")

    posterior = read_result(result)
    changes: dict[str, Any] = {"order": order, "bottom_mass": bottom_mass}
    if alpha_s is not None:
        changes |= {"alpha_s": alpha_s, "alpha_s_scale": Theory.alpha_s_scale, "alpha_s_n_f": 5}
    if charm_mass is not None:
        changes |= {"charm_mass": charm_mass, "min_n_f": 3}
    given = {name: value for name, value in changes.items() if value is not None}
    theory = replace(recorded_theory(posterior), **given)

    if tables:
        print(
            export_csv(
                posterior,
                bands=bands,
                replicas=replicas,
                scale=scale,
                members=members,
                theory=theory,
            )
        )
        print(f"Wrote {' and '.join(map(str, tables))}")
    if lhapdf:
        print(
            export_lhapdf(
                posterior,
                lhapdf,
                members=members,
                theory=theory,
                q_min=q_min,
                q_max=q_max,
                description=description,
                authors=authors,
            )
        )
        print(f"Wrote {lhapdf}. To load it, add {lhapdf.resolve().parent} to LHAPDF_DATA_PATH.")


def _check_outputs(result: Path, lhapdf: Path | None, tables: list[Path]) -> None:
    from bayes_pdf.io.lhapdf.writer import check_destination

    if not lhapdf and not tables:
        raise InputError("Give --lhapdf DIR/SETNAME, --bands FILE.csv or --replicas FILE.csv.")
    if lhapdf:
        check_destination(lhapdf)
    taken = [path.resolve() for path in (result, lhapdf) if path]
    for table in tables:
        if table.is_dir() or any(table.resolve().is_relative_to(path) for path in taken):
            raise InputError(f"{table}: each CSV file needs a path of its own, outside the set.")
        taken.append(table.resolve())
