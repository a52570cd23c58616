"""The options that set how curves evolve between scales."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from bayes_pdf.physics.evolution import Theory


def _option(text: str, default: str) -> Any:
    return Option(help=text, show_default=default, rich_help_panel="Evolution")


Order = Annotated[str | None, _option("LO, NLO, or NNLO with the extra 'evolution'.", "NLO")]
AlphaS = Annotated[float | None, _option("The coupling at the Z mass.", "0.118")]
CharmMass = Annotated[
    float | None, _option("In GeV. Below it charm stops evolving.", "always active")
]
BottomMass = Annotated[float | None, _option("In GeV.", "4.75")]


def changed_theory(
    theory: "Theory",
    order: str | None,
    alpha_s: float | None,
    charm_mass: float | None,
    bottom_mass: float | None,
) -> "Theory":
    """The theory with those options that were given."""
    changes: dict[str, Any] = {"order": order, "bottom_mass": bottom_mass}
    if alpha_s is not None:
        changes |= {
            "alpha_s": alpha_s,
            "alpha_s_scale": type(theory).alpha_s_scale,
            "alpha_s_n_f": 5,
        }
    if charm_mass is not None:
        changes |= {"charm_mass": charm_mass, "min_n_f": 3}
    return replace(theory, **{name: value for name, value in changes.items() if value is not None})
