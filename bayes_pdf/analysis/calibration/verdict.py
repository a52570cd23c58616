"""What a campaign shows, in plain words."""

import json
from typing import Literal, NamedTuple

import xarray as xr

from bayes_pdf.analysis.calibration.statistics import (
    NOMINAL,
    calibration_scores,
    finished,
    headline_level,
    rank_chances,
    simulations_at,
)

RANK_CHANCE = 0.01
"""A right method fails the rank test in at most this share of campaigns."""

_SIGMAS, _SUSPECT_SIGMAS = 3, 2
_FEWEST_TO_FAIL, _FEWEST_TO_PASS = 20, 100
_LARGEST_ERROR = 0.04
_MOST_FAILED = 0.05

type Outcome = Literal[
    "calibrated", "covers", "too wide", "too narrow", "miscalibrated", "unreliable", "inconclusive"
]


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str

    def __str__(self) -> str:
        return f"{self.outcome.capitalize()}. {self.reason}"


def expects_uniform_ranks(campaign: xr.DataTree, level: str | None = None) -> bool:
    """Only a posterior for once-fluctuated data from its own prior must have them."""
    is_own = json.loads(campaign.attrs["settings"])["truths_from_prior"]
    return is_own and (level or headline_level(campaign)) == "L1"


def calibration_verdict(campaign: xr.DataTree, level: str | None = None) -> Verdict:
    level = level or headline_level(campaign)
    simulations, scores = simulations_at(campaign, level), calibration_scores(campaign, level)
    count = simulations.sizes["simulation"]
    failed = count - finished(simulations).sizes["simulation"]
    (inner, error), (outer, _) = scores["coverage_68"], scores["coverage_95"]
    held = (
        f"The 68% band held the truth {inner:.0%} of the time, and the 95% band {outer:.0%},"
        f" in {count} simulations."
    )
    if failed > _MOST_FAILED * count:
        return Verdict(
            "unreliable", f"{failed} of {count} fits failed. With those as misses: {held}"
        )
    too_few = Verdict("inconclusive", f"{held} Run more simulations to tell.")
    if count < _FEWEST_TO_FAIL:
        return too_few

    def falls_short(sigmas: float) -> bool:
        return any(scores[key][0] + sigmas * scores[key][1] < aim for key, aim in NOMINAL.items())

    if falls_short(_SIGMAS):
        return Verdict("too narrow", f"{held} Do not trust these bands for such truths.")
    if is_tested := expects_uniform_ranks(campaign, level):
        name, chance = next(iter(rank_chances(simulations).items()))
        if chance < RANK_CHANCE:
            return Verdict(
                "miscalibrated",
                f"{held} But the truth's ranks are uneven for {name} (p = {chance:.1g}), so the"
                " draws are not the posterior for these data.",
            )
    if level != "L1":
        cause = "has no noise" if level == "L0" else "adds the noise to the band a second time"
        return Verdict("inconclusive", f"{held} {level} {cause}, so only L1 can confirm a band.")
    if inner - _SIGMAS * error > NOMINAL["coverage_68"]:
        return Verdict("too wide", f"{held} The bands err on the safe side for such truths.")
    if count < _FEWEST_TO_PASS or error > _LARGEST_ERROR or falls_short(_SUSPECT_SIGMAS):
        return too_few
    if is_tested:
        return Verdict(
            "calibrated",
            f"{held} The truth's ranks are uniform. This holds for truths like the prior's.",
        )
    return Verdict("covers", f"{held} That agrees with what they claim, within sampling error.")
