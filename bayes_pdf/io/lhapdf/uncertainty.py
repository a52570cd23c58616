"""How a set's members make a central value and a 68% covariance."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.io.lhapdf.metadata import Metadata
from bayes_pdf.io.lhapdf.source import SetFiles
from bayes_pdf.physics.grid import Floats

_KINDS = {
    "hessian": "Hessian members",
    "symmhessian": "symmetric Hessian members",
    "replicas": "replicas",
}


@dataclass(frozen=True)
class Uncertainty:
    """Member 0, then the fit's error members, then a pair for each varied parameter."""

    kind: str = ""
    fit_members: int = 0
    parameters: tuple[str, ...] = ()
    confidence: float | None = None
    """In percent, where the members stand at other than one standard deviation."""
    obstacle: str = ""
    """Why there are no errors, in which case member 0 alone is read."""

    @classmethod
    def of(cls, files: SetFiles, info: Metadata) -> Self:
        declared = info.get("NumMembers", int, max(files.members) + 1)
        error_type = info.get("ErrorType", str.lower, "not given")
        kind, *parameters = (part.strip() for part in error_type.split("+"))
        fit_members = declared - 1 - 2 * len(parameters)
        if kind == "hessian" and fit_members % 2 and declared in files.members:
            # NumMembers left member 0 out of its count: the next file completes the last pair.
            declared, fit_members = declared + 1, fit_members + 1

        if declared <= 1:
            return cls(obstacle="it has only a central member")
        if missing := declared - sum(index < declared for index in files.members):
            first = next(index for index in range(declared) if index not in files.members)
            return cls(
                obstacle=f"it lacks {missing} of its {declared} member files,"
                f" starting with {files.name}_{first:04d}.dat"
            )
        # $, * and # mark one-sided variations and envelopes, which define no covariance.
        if kind not in _KINDS or set(error_type) & set("$*#"):
            return cls(obstacle=f"its ErrorType is {error_type}, not one of {', '.join(_KINDS)}")
        if fit_members < 1 + (kind == "replicas") or (kind == "hessian" and fit_members % 2):
            return cls(obstacle=f"{declared} members do not fit its ErrorType, {error_type}")

        # Replicas are draws, whatever level the file states.
        confidence = None if kind == "replicas" else info.get("ErrorConfLevel", float, None)
        if confidence is not None and not 1 < confidence < 100:
            return cls(obstacle=f"its ErrorConfLevel, {confidence:g}, is not a level in percent")
        return cls(kind, fit_members, tuple(parameters), confidence)

    @property
    def member_count(self) -> int:
        return 1 + self.fit_members + 2 * len(self.parameters)

    def central(self, values: Floats) -> Floats:
        fit, _ = self._split(values)
        return fit.mean(axis=0) if self.kind == "replicas" else values[0]

    def covariance(self, values: Floats) -> Floats:
        shifts = self.shifts(values.reshape(len(values), -1))
        return shifts.T @ shifts

    def shifts(self, values: Floats) -> Floats:
        """[direction, ...]: the change for one standard deviation in each independent direction."""
        fit, varied = self._split(values)
        if self.kind == "replicas":
            shifts = (fit - fit.mean(axis=0)) / np.sqrt(len(fit) - 1)
        elif self.kind == "symmhessian":
            shifts = fit - values[0]
        else:
            shifts = _half_differences(fit)
        shifts = np.concatenate([shifts, _half_differences(varied)])
        if self.confidence is not None:
            shifts /= NormalDist().inv_cdf(0.5 + self.confidence / 200)
        return shifts

    def _split(self, values: Floats) -> tuple[Floats, Floats]:
        if len(values) != self.member_count:
            raise InputError(
                f"Expected one entry for each of {self.member_count} members along the first axis,"
                f" received shape {values.shape}."
            )
        return values[1 : 1 + self.fit_members], values[1 + self.fit_members :]

    def __str__(self) -> str:
        if self.obstacle:
            return f"no errors: {self.obstacle}"
        varied = f" and variations of {', '.join(self.parameters)}" if self.parameters else ""
        level = f", rescaled from {self.confidence:g}% to 1σ" if self.confidence else ""
        return f"{self.fit_members} {_KINDS[self.kind]}{varied}{level}"


def _half_differences(pairs: Floats) -> Floats:
    return (pairs[0::2] - pairs[1::2]) / 2
