"""Python that repeats a stored run from its own file."""

import json

import xarray as xr

from bayes_pdf.analysis.comparison.tree import method_names, result_of


def repeating_code(comparison: xr.DataTree, files: list[str]) -> str:
    """``files`` holds the comparison's file, or else that of each result in it."""
    lines = ["import bayes_pdf as bp", ""]
    if settings := json.loads(comparison.attrs["settings"]):
        methods = settings.pop("methods")
        if all(name == method for name, method in methods.items()):
            methods = list(methods)
        lines += [
            f"data = bp.recorded_data(bp.result_of(bp.read_comparison({files[0]!r})))",
            f"methods = {methods!r}",
            f"bp.compare(data, methods, {_keywords(comparison.attrs['seed'], settings)})",
        ]
        return "\n".join(lines)
    lines.append(f"data = bp.recorded_data(bp.read_result({files[0]!r}))")
    for name in method_names(comparison):
        run = result_of(comparison, name).attrs
        if "options" not in json.loads(run["settings"]):
            lines.append(f"# {name!r} did not come from infer; its settings are {run['settings']}")
            continue
        evolved = {"scale": float(run["scale"])} if "data_scale" in run else {}
        keywords = _keywords(run["seed"], json.loads(run["settings"]) | evolved)
        lines.append(f"bp.infer(data, {run['prior']!r}, {keywords})")
    return "\n".join(lines)


def _keywords(seed: int, settings: dict[str, object]) -> str:
    given = (f"{key}={value!r}" for key, value in settings.items() if value not in ({}, None))
    return ", ".join([f"seed={seed}", *given])
