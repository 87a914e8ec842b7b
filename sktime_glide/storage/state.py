"""The one versioned, plain state behind pickles and safetensors files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from sktime_glide.frames.labelled import LabelledRows
from sktime_glide.storage.files import FORMAT
from sktime_glide.storage.labels import decode, decode_labels, encode, encode_labels
from sktime_glide.storage.networks import Arrays
from sktime_glide.storage.parts import pack, unpack

VERSION = 2


class Contents(NamedTuple):
    """What is saved of a forecaster."""

    parameters: dict[str, Any]
    config: dict[str, Any]  # sktime's settings
    parts: dict[str, Any]  # whatever has been learned, in the terms of arrays
    store: LabelledRows | None = None  # None until it is fitted
    interface: dict[str, Any] | None = None  # the horizon, and the container in which y came


def to_state(contents: Contents) -> dict[str, Any]:
    """Describe a forecaster by JSON values and, under "arrays", NumPy arrays."""
    arrays: Arrays = {}
    fitted = contents.store and {
        "history": pack(contents.store.history, "history", arrays),
        "interface": encode(contents.interface),
        **encode_labels(contents.store),
    }
    return {
        "format": FORMAT,
        "version": VERSION,
        "parameters": encode(contents.parameters),
        "config": encode(contents.config),
        "parts": {name: pack(part, name, arrays) for name, part in contents.parts.items()},
        "fitted": fitted,
        "arrays": arrays,
    }


def from_state(state: dict[str, Any]) -> Contents:
    """Undo :func:`to_state`."""
    if state.get("version") != VERSION:
        raise ValueError(
            f"This model was saved in format version {state.get('version')}, but this release of "
            f"sktime-glide reads versions up to {VERSION}. Upgrade sktime-glide."
        )
    with reporting_damage():
        parameters, fitted, arrays = decode(state["parameters"]), state["fitted"], state["arrays"]
        device = available_device(parameters["device"])
        return Contents(
            parameters,
            decode(state["config"]),
            {name: unpack(part, arrays, device) for name, part in state["parts"].items()},
            fitted and decode_labels(fitted, unpack(fitted["history"], arrays, device)),
            fitted and decode(fitted["interface"]),
        )


def available_device(wanted: Any) -> torch.device:
    """Return the device that was asked for or, if this computer lacks it, the best that it has."""
    if str(wanted) == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    named = [f"cuda:{k}" for k in range(torch.cuda.device_count())]
    return torch.device(wanted if wanted in named else "cuda")


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Turn the errors of a state that lacks a part, or has a wrong one, into one plain error."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise ValueError(f"The saved model is damaged ({error!r}). Save it again.") from error
