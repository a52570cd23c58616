"""The shipped decoder's weight file."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from bayes_pdf.decoders.shape_network import ShapeDecoder
from bayes_pdf.errors import InputError
from bayes_pdf.runtime.files import atomic_path

FORMAT_VERSION = 1
SHIPPED_WEIGHTS = Path(__file__).with_name("shapes.safetensors")


def save_shape_decoders(decoders: Mapping[str, ShapeDecoder], path: Path) -> None:
    tree = {law: decoder._asdict() for law, decoder in decoders.items()}
    arrays = {
        name: np.ascontiguousarray(array, np.float32)
        for name, array in flatten_dict(tree, sep="/").items()
    }
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(arrays, metadata={"format_version": str(FORMAT_VERSION)}))


@cache
def load_shape_decoders(path: Path = SHIPPED_WEIGHTS) -> dict[str, ShapeDecoder]:
    try:
        with safe_open(path, framework="numpy") as file:
            version = (file.metadata() or {}).get("format_version")
            arrays = {name: file.get_tensor(name).astype(float) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: cannot read the decoder's weights: {error}") from error
    if version != str(FORMAT_VERSION):
        raise InputError(f"{path}: expected format version {FORMAT_VERSION}, found {version}.")
    return {law: ShapeDecoder(**parts) for law, parts in unflatten_dict(arrays, sep="/").items()}
