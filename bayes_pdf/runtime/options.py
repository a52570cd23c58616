"""Named settings, from Python or typed as text, for any function with annotated keywords."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, get_type_hints

from bayes_pdf.errors import InputError


def checked_options(
    function: Callable[..., Any], options: Mapping[str, Any], owner: str
) -> dict[str, Any]:
    """Convert ``options`` to the types of the function's keyword-only parameters."""
    if not options:
        return {}
    from pydantic import TypeAdapter, ValidationError

    parameters = inspect.signature(function).parameters.values()
    known = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
    hints, checked = get_type_hints(function, include_extras=True), {}
    for typed, value in options.items():
        name = typed.replace("-", "_")
        if name not in known:
            raise InputError(
                f"{owner} has no option {typed!r}; it has {', '.join(known) or 'none'}."
            )
        try:
            checked[name] = TypeAdapter(hints[name]).validate_python(value)
        except ValidationError as error:
            raise InputError(
                f"{owner}, option {typed}={value}: {error.errors()[0]['msg']}."
            ) from None
    return checked
