"""Numbers as papers print them: ``0.246(2)(2)``, ``0.082 ± 0.027``, ``2.4(1.8)e-2``, ``<x^2>``."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

from bayes_pdf.errors import InputError

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-")
_SYMBOLS = str.maketrans("−–‐‑⟨⟩〈〉", "----<><>", "${}")
_REWRITES = {
    r"(?<=\d),(?=\d)": ".",
    r"\+/?-|\\pm": "±",
    r"\((?:stat|syst?)\.?\)|_?(?:\\(?:rm|text|mathrm) ?)?(?:stat|syst?)\.?": "",
    r"\s*(?:[x×*·]|\\times|\\cdot)\s*10\s*(?:\^|\*\*)": "e",
    r"(?<=[\d.])d(?=[+-]?\d)": "e",  # Fortran's exponent
    r"(?<![\d.\s])\s+|\s+(?![\d.\s])": "",  # a space between digits stays, and is refused
}

_EXPONENT = r"e[+-]?\d{1,3}"
_SIZE = rf"(?:\d+(?:\.\d*)?|\.\d+)(?:{_EXPONENT})?"
_NUMBER = re.compile(rf"[+-]?{_SIZE}")
_SIDES = rf"\^?\+{_SIZE}[/,;]?_?-{_SIZE}|_?-{_SIZE}[/,;]?\^?\+{_SIZE}"
_ERROR = re.compile(rf"[(\[](?:±?{_SIZE}|{_SIDES})[)\]]|±{_SIZE}|{_SIDES}")
# A power of ten or a % after a closing bracket applies to the value and its errors alike.
_SCALED = re.compile(
    rf"(?:\((?P<inner>.+)\)|(?P<outer>.+[)\]]))(?P<factor>{_EXPONENT}|%)|(?P<plain>.*)", re.DOTALL
)
_OPERATOR = re.compile(r"<(1)>|<?x(?:(?:\^|\*\*)?(-?\d+))?>?")


@dataclass(frozen=True)
class Uncertainty:
    """One contribution to an error."""

    size: float
    """The larger side, where the two differ."""
    smaller_side: float
    rounding: float
    """Half a unit in the last printed digit."""

    @classmethod
    def of(cls, *sides: Decimal) -> "Uncertainty":
        return cls(float(max(sides)), float(min(sides)), float(_last_digit(max(sides)) / 2))


def parse_number(text: str) -> Decimal:
    """A finite number, with a decimal point or comma. A Decimal keeps its printed digits."""
    spelled = text if _NUMBER.fullmatch(text.lower()) else _normalize(text)
    if not (_NUMBER.fullmatch(spelled.lower()) and math.isfinite(float(spelled))):
        raise InputError(f"{text!r} is not a finite number.")
    return Decimal(spelled)


def parse_value(text: str) -> tuple[float, list[Uncertainty]]:
    """A value, and the errors printed with it, if any."""
    scaled = _SCALED.fullmatch(_normalize(text))
    assert scaled, "the last alternative matches any text"
    body = scaled["inner"] or scaled["outer"] or scaled["plain"]
    if "%" in body:
        raise InputError(
            f"the % in the value {text!r} is ambiguous. Write fractions, as in 0.261(7)."
        )
    number = _NUMBER.match(body)
    errors = _ERROR.findall(body, number.end()) if number else []
    if not number or number[0] + "".join(errors) != body:
        raise InputError(
            f"the value {text!r} is not a finite number such as 0.261, 0.261(7) or 0.261 ± 0.007."
        )
    shift = -2 if scaled["factor"] == "%" else int((scaled["factor"] or "e0")[1:])
    sides = [[_side(s, error, number[0]) for s in re.findall(_SIZE, error)] for error in errors]
    return (
        float(Decimal(number[0]).scaleb(shift)),
        [Uncertainty.of(*(side.scaleb(shift) for side in pair)) for pair in sides],
    )


def parse_error(text: str) -> Uncertainty:
    """A cell of an error column: ``0.027``, ``±0.027`` or ``+0.014/-0.006``."""
    spelled = _normalize(text).removeprefix("±")
    if "%" in spelled:
        raise InputError(
            f"the error {text!r} may be relative or in percentage points."
            " Write the absolute error, as in 0.007."
        )
    if re.fullmatch(_SIDES, spelled):
        return Uncertainty.of(*map(Decimal, re.findall(_SIZE, spelled)))
    if not _NUMBER.fullmatch(spelled):
        raise InputError(f"the error {text!r} is not a finite number such as 0.007.")
    if Decimal(spelled) < 0:
        raise InputError(f"the error {text!r} is negative; it must be above zero.")
    return Uncertainty.of(Decimal(spelled))


def parse_operator(text: str) -> int | None:
    """The power in ``<1>``, ``<x>`` or ``<x^2>``, or None if the text is not of that form."""
    spelled = _normalize(text).replace(r"\langle", "<").replace(r"\rangle", ">")
    operator = _OPERATOR.fullmatch(spelled)
    if not operator:
        return None
    return 0 if operator[1] else int(operator[2] or 1)


def _normalize(text: str) -> str:
    text = re.sub("[⁰¹²³⁴-⁹⁺⁻]+", lambda run: "^" + run[0].translate(_SUPERSCRIPTS), text.lower())
    text = text.translate(_SYMBOLS)
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text)
    return text


def _last_digit(number: Decimal) -> Decimal:
    return Decimal(1).scaleb(int(number.as_tuple().exponent))


def _side(side: str, error: str, value: str) -> Decimal:
    """The absolute size of one number within an error that follows this value."""
    size, digit = Decimal(side), _last_digit(Decimal(value))
    mantissa, _, exponent = side.partition("e")
    if exponent and "e" not in value and _last_digit(Decimal(mantissa)) == digit:
        raise InputError(
            f"in {value}{error}, the power of ten may or may not apply to the value too."
            " Write it as in (2.4 ± 1.8)e-2 or 2.4 ± 0.018."
        )
    if exponent or error[0] not in "([^_":
        return size
    if side.isdigit():
        return size * digit
    # 0.261(6.7) and 2.4e-2(1.8) are each written with two meanings, orders of magnitude apart.
    if "e" in value or (size >= 1 and _last_digit(size) > digit):
        raise InputError(
            f"in {value}{error}, the error may be absolute or count last digits."
            " Write it as in 0.2610(67), 2.4(1.8)e-2 or 0.261 ± 0.0067."
        )
    return size
