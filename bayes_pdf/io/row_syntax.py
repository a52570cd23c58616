"""What a row measures, from its cells and back: a moment, an Ioffe-time point or a ratio."""

import re
from collections.abc import Callable
from functools import partial

from bayes_pdf.errors import InputError
from bayes_pdf.io.columns import Column, Role
from bayes_pdf.io.notation import parse_number, parse_operator
from bayes_pdf.io.records import Record
from bayes_pdf.physics.hadrons import Hadron
from bayes_pdf.physics.observables import IoffeTime, Moment, Observable, Ratio

_IMAGINARY = {False: r"re|real|cos", True: r"im|imag|imaginary|sin"}
_CONNECTED = {
    True: r"y|yes|true|1(?:\.0)?|conn(?:ected)?(?:[ _-]only)?",
    False: r"|n|no|false|0(?:\.0)?|full|total|all|conn(?:ected)? ?\+ ?disc(?:onnected)?",
}
_SUM = re.compile(r"\w\W*[-+−]\W*\w")


def read_observable(
    record: Record, hadron: Hadron, polarization: str, notes: list[str]
) -> Observable | Ratio:
    flavors = _flavors(record)
    connected = _choice(record, Role.CONNECTED, _CONNECTED, "yes or no")
    if record.text(Role.NU):
        builders = [_ioffe_time(record, notes)]
    else:
        builders = [partial(Moment.parse, power=power) for power in _powers(record)]

    def parts(connected: bool) -> list[Observable]:
        return [
            builders[side](
                flavors[side], hadron=hadron, polarization=polarization, connected=connected
            )
            for side in (0, -1)[: max(len(flavors), len(builders))]
        ]

    sides = parts(connected)
    if len(sides) == 2 and sides[0] == sides[1]:
        raise InputError(f"the ratio has {sides[0]} both above and below, so it is always 1.")
    observable = Ratio(*sides) if len(sides) == 2 else sides[0]
    if connected:
        sea = "the flavour-blind sea, ū + d̄," if hadron.is_nucleon else "the sea"
        notes.append(
            f"{record.origin} is connected-only: {sea} is left out, which leaves {observable}."
        )
    return observable


def _flavors(record: Record) -> list[str]:
    """One flavour, or those of a numerator and a denominator."""
    if not (text := record.text(Role.FLAVOR)):
        raise InputError("the flavor is blank. If the line is a remark, start it with #.")
    sides = [side.strip() for side in text.split("/")]
    if len(sides) > 1 and any(_SUM.search(side) and side[0] != "(" for side in sides):
        raise InputError(f"the flavor {text!r} is ambiguous. Bracket each sum, as in (u-d)/(u+d).")
    sides += filter(None, [record.text(Role.DENOMINATOR_FLAVOR)])
    if len(sides) > 2:
        raise InputError(f"the flavor {text!r} has more than one denominator.")
    return [re.sub(r"^\((.*)\)$", r"\1", side) for side in sides]


def _powers(record: Record) -> list[int]:
    if not (text := record.text(Role.POWER)):
        blank = "power and nu are" if record.all(Role.NU) else "power is"
        raise InputError(f"the {blank} blank. If the line is a remark, start it with #.")
    if record.text(Role.PART):
        raise InputError("a moment has no real or imaginary part; leave the part blank.")
    column = record.all(Role.POWER)[0][0]
    sides = [(column, side.strip()) for side in text.split("/")]
    sides += [cell for cell in record.all(Role.DENOMINATOR_POWER) if cell[1]]
    if len(sides) > 2:
        raise InputError(
            f"the power {text!r} has more than one denominator. If a spreadsheet made a date of"
            " it, write it as in <x^3>/<x>."
        )
    return [_power(*side) for side in sides]


def _power(column: Column, text: str) -> int:
    if (power := parse_operator(text)) is not None:
        return power
    try:
        number = parse_number(text)
    except InputError:
        number = None
    if number is None or number != int(number):
        raise InputError(
            f"the power {text!r} is neither a whole number nor of the form <x^2> or <x^3>/<x>."
        )
    if "power" not in column.words:
        raise InputError(
            f"the column {column.name!r} is ambiguous by one: some papers count <x> as 1, others"
            " as 2. Call it power if 1 means <x>, the momentum fraction, or write <x>, <x^2>."
        )
    return int(number)


def _ioffe_time(record: Record, notes: list[str]) -> Callable[..., Observable]:
    if record.text(Role.POWER) or record.text(Role.DENOMINATOR_POWER):
        raise InputError("the row has both a power and an Ioffe time; leave one blank.")
    try:
        nu = float(parse_number(record.text(Role.NU)))
    except InputError as error:
        raise InputError(f"the Ioffe time {error}") from None
    imaginary = _choice(record, Role.PART, _IMAGINARY, "re or im")
    if imaginary and not nu:
        raise InputError("the imaginary part is zero at Ioffe time 0 for every curve; delete it.")
    notes.append(
        "Ioffe-time points are taken as matched to the light cone, and not divided by M(0):"
        " the integrals of cos(νx) q(x) and sin(νx) q(x)."
    )
    return partial(IoffeTime.parse, nu=nu, imaginary=imaginary)


def _choice(record: Record, role: Role, spellings: dict[bool, str], expected: str) -> bool:
    text = record.text(role)
    for choice, pattern in spellings.items():
        if re.fullmatch(pattern, text, re.IGNORECASE):
            return choice
    raise InputError(f"the {role} is {repr(text) if text else 'blank'}; expected {expected}.")


def spell(observable: Observable | Ratio) -> dict[str, str]:
    """The cells that read as this observable, by column."""
    if isinstance(observable, Moment):
        return {"flavor": observable.flavor, "power": str(observable.power)}
    if isinstance(observable, IoffeTime):
        part = "im" if observable.imaginary else "re"
        return {"flavor": observable.flavor, "nu": str(observable.nu), "part": part}
    if not isinstance(observable, Ratio):
        raise InputError(
            f"a table holds only moments, Ioffe-time points and their ratios, not {observable}."
        )
    above, below = spell(observable.numerator), spell(observable.denominator)
    if any(above.get(name) != below.get(name) for name in ("nu", "part")):
        raise InputError(
            f"a table cannot hold {observable}. Both sides of a ratio must be moments, or the same"
            " part at the same Ioffe time."
        )
    if above["flavor"] != below["flavor"]:
        above["flavor"] = f"({above['flavor']})/({below['flavor']})"
    if "power" in above:  # a spreadsheet would make a date of 3/1
        above["power"] = f"<x^{above['power']}>/<x^{below['power']}>"
    return above


def row_key(observable: Observable | Ratio) -> str:
    """How a column of correlations or samples names the row that measures this."""
    return " ".join(spell(observable).values())


def plain_key(key: str) -> str:
    return "".join(key.lower().replace("−", "-").split())
