"""What a column of a measurement table holds, judged by its name."""

import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property


class Role(StrEnum):
    FLAVOR = auto()
    POWER = auto()
    DENOMINATOR_FLAVOR = "denominator flavor"
    DENOMINATOR_POWER = "denominator power"
    NU = "Ioffe time"
    PART = auto()
    CONNECTED = "connected mark"
    VALUE = auto()
    ERROR = auto()
    SCALE = auto()
    HADRON = auto()
    POLARIZATION = auto()
    SCHEME = auto()
    LABEL = auto()
    ID = auto()
    CORRELATION = auto()
    BOOKKEEPING = auto()
    UNKNOWN = auto()


FREE_TEXT = (Role.LABEL, Role.ID, Role.BOOKKEEPING, Role.UNKNOWN)

_ERROR_WORD = (
    r"errs?|errors?|unc|uncert|uncertainty|uncertainties|sigma|σ|sd|std|stdev|stddev|stderr"
    r"|stat|statistical|sys|syst|systematics?|staterr|syserr|dvalue|±"
)
# Columns that speak of an error without holding an absolute one-sigma error.
_NOT_ABSOLUTE = r"%|\^|\b(?:rel\w*|pct|perc\w*|frac\w*|var\w*|sq\w*|c[il]|permille|ppm)\b"
_BELOW = r"den(?:om(?:inator)?)?"
_NAMES = {
    Role.FLAVOR: r"(?:quark |numerator )?flavou?rs?|quark|parton",
    Role.DENOMINATOR_FLAVOR: rf"{_BELOW}(?: flavou?r)?|flavou?r {_BELOW}",
    Role.DENOMINATOR_POWER: rf"{_BELOW} power|power {_BELOW}",
    Role.NU: r"nu|ν|ioffe(?: time)?(?: nu| ν)?",
    Role.PART: r"part|component|re im|real imag(?:inary)?",
    Role.CONNECTED: r"(?:is )?conn(?:ected)?(?: only)?|contractions?|diagrams?",
    Role.POWER: r"(?:numerator )?powers?(?: n| of x)?|x power|operator|(?:mellin )?moments?(?: n)?"
    r"|n|order",
    Role.VALUE: r"values?|val|mean|central(?: value)?|result",
    Role.SCALE: r"(?:renormali[sz]ation )?(?:scale|(?:scale )?(?:q|mu|μ)(?: ?\^? ?2)?)"
    r"(?: (?:in )?[gm]ev(?: ?\^? ?2)?)?",
    Role.HADRON: r"hadron|particle|target",
    Role.POLARIZATION: r"polari[sz]ation|pol",
    Role.SCHEME: r"scheme",
    Role.LABEL: r"(?:source|label|ref|reference|note|comment|remark)s?(?: .*)?|name|description"
    r"|collaboration|ensemble|paper|citation|arxiv|doi",
    Role.ID: r"id",
    Role.BOOKKEEPING: r"index|row|no|#|year|date|title|version|unnamed 0",
}
_SIDES = {"+": r"\+|plus|up|upper|high|hi", "-": r"-|minus|down|lower|low|lo"}


@dataclass(frozen=True)
class Column:
    name: str
    index: int
    role: Role

    @cached_property
    def words(self) -> str:
        return _words(self.name)

    @property
    def key(self) -> str:
        """The row that a correlation column refers to."""
        return self.name.partition("(")[2].removesuffix(")")

    @property
    def side(self) -> tuple[str, str]:
        """The name without its side, and ``+``, ``-`` or nothing: ``sys_up`` is (sys, +)."""
        for side, pattern in _SIDES.items():
            base, found = re.subn(rf"(?:^| )(?:{pattern})(?= |$)", "", self.words)
            if found:
                return base.strip(), side
        return self.words, ""


def role_of(name: str) -> Role:
    if re.fullmatch(r"corr ?\(.+\)", name.strip(), re.IGNORECASE):
        return Role.CORRELATION
    words = _words(name)
    for role, pattern in _NAMES.items():
        if re.fullmatch(pattern, words):
            return role
    # A number may count systematics (sys 2). Any other (2 sigma, x1000, 90) changes the meaning.
    uncounted = re.sub(r"\b(sys\w*|err|error|unc) 1?\d$", r"\1", words)
    names_error = any(re.fullmatch(_ERROR_WORD, word) for word in words.split())
    if names_error and not re.search(rf"\d|{_NOT_ABSOLUTE}", uncounted):
        return Role.ERROR
    return Role.UNKNOWN


def _words(name: str) -> str:
    """A name in lower case, split at punctuation and digits: ``Q²/GeV²`` is ``q 2 gev 2``."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFKC", name))
    name = re.sub(r"\+/?-", "±", name.lower().replace("−", "-"))
    name = re.sub(r"(?<=\w)-(?=\w)", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+|[-+±%^#]", name))
