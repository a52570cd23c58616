"""What a comparison knows of one method."""

import json
from dataclasses import dataclass

import xarray as xr

from bayes_pdf.analysis.comparison.leave_one_out import LeaveOneOut, by_importance

ENSEMBLE = ""
"""The family of a method that has no density."""
MODEL_AVERAGE = "model-average"

# The decoder is trained on the parametric family, so the two are one opinion about the curves.
_BROAD = {"decoder", "parametric", "decoderprior", "parametricprior", "spinprior"}


@dataclass
class Entry:
    name: str
    result: xr.DataTree
    family: str
    """Methods of one family share one vote."""
    left_out: LeaveOneOut
    log_evidence: float = float("nan")
    log_evidence_error: float = float("nan")
    seconds: float = float("nan")
    remark: str = ""
    """Why a score is missing, if one failed."""


def entry_for(name: str, result: xr.DataTree) -> Entry:
    """With all that follows from the result alone."""
    found = json.loads(result.attrs["diagnostics"])
    evidence = {key: found[key] for key in ("log_evidence", "log_evidence_error") if key in found}
    family = family_of(result)
    return Entry(name, result, family, by_importance(result, family != ENSEMBLE), **evidence)


def family_of(result: xr.DataTree) -> str:
    settings, prior = json.loads(result.attrs["settings"]), result.attrs["prior"].lower()
    if result.attrs["method"] == MODEL_AVERAGE:
        return MODEL_AVERAGE
    if "method" not in settings:
        return ENSEMBLE
    options = settings.get("options")
    family = "broad" if prior in _BROAD else prior
    return f"{family} {json.dumps(options, sort_keys=True)}" if options else family
