"""The one versioned, plain state behind pickles and safetensors files."""

import json
import os
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.optimisation.loop import Record
from sktime_glide.storage.labels import decode, decode_labels, encode, encode_labels

FORMAT, VERSION = "sktime-glide", 1
ATTRIBUTES = ("_model", "_store", "_horizon", "_seed", "_capacity")  # what the state describes
_HISTORY = ("values", "covariates", "latest", "lowest")


def to_state(forecaster: Any) -> dict[str, Any]:
    """Describe a forecaster by JSON values and, under "arrays", NumPy arrays."""
    state = {
        "format": FORMAT,
        "version": VERSION,
        "parameters": encode(forecaster.get_params(deep=False)),
        "config": encode(forecaster.get_config()),
        "fitted": None,
        "arrays": {},
    }
    if not forecaster.is_fitted:
        return state
    model, store = forecaster._model, forecaster._store
    fitted = {
        "plan": asdict(model.plan),
        "seed": forecaster._seed,
        "capacity": forecaster._capacity,
        "first_row": store.history.start,
        **{name: encode(value) for name, value in forecaster._interface_state().items()},
        **encode_labels(store),
    }
    arrays = {
        "quantiles": model.table,
        "training": np.array(model.records, float).reshape(-1, 3),
        **{f"history.{name}": getattr(store.history, name) for name in _HISTORY},
        **{f"warp.{name}": array for name, array in model.warp._asdict().items()},
        **{f"scales.{name}": array for name, array in model.scales._asdict().items()},
        **{f"model.{name}": t.cpu().numpy() for name, t in model.core.state_dict().items()},
    }
    return state | {
        "fitted": fitted,
        "arrays": {k: np.array(v, order="C") for k, v in arrays.items()},
    }


def restore(forecaster: Any, state: dict[str, Any]) -> Any:
    """Make a bare instance into the forecaster that ``state`` describes."""
    if state.get("version") != VERSION:
        raise ValueError(
            f"This model was saved in format version {state.get('version')}, but this release of "
            f"sktime-glide reads version {VERSION}. Upgrade sktime-glide."
        )
    try:
        forecaster.__init__(**decode(state["parameters"]))
        forecaster.set_config(**decode(state["config"]))
        if state["fitted"] is not None:
            _restore_fitted(forecaster, state["fitted"], state["arrays"])
    except (KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"The saved model is damaged ({error!r}). Save it again.") from error
    return forecaster


def _restore_fitted(forecaster: Any, fitted: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    def group(prefix: str) -> dict[str, Any]:
        return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

    core = Core(Plan(**fitted["plan"]), torch.Generator()).float()
    core.load_state_dict({name: torch.tensor(array) for name, array in group("model.").items()})
    if str(forecaster.device) != "cpu" and torch.cuda.is_available():
        named = [f"cuda:{k}" for k in range(torch.cuda.device_count())]
        core.to(forecaster.device if forecaster.device in named else "cuda")
    records = [Record(int(step), *losses) for step, *losses in arrays["training"].tolist()]
    store = decode_labels(fitted, RowBuffer(fitted["first_row"], **group("history.")))
    forecaster._model = Model(
        core, Warp(**group("warp.")), Scales(**group("scales.")), arrays["quantiles"], records
    )
    forecaster._horizon, forecaster._seed = core.plan.horizon, fitted["seed"]
    forecaster._capacity = fitted["capacity"]
    interface = (decode(fitted[name]) for name in ("fh", "container", "series_name"))
    forecaster._restore_interface(store.layout.columns, *interface)
    forecaster._hold(store)


def write(state: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Write the arrays as safetensors, with the rest as JSON in its header."""
    try:
        header = json.dumps({key: value for key, value in state.items() if key != "arrays"})
    except TypeError as error:
        raise TypeError(
            f"A label or parameter cannot be saved as JSON ({error}). Use text, numbers, times or "
            "tuples of those as labels, or save with pickle."
        ) from error
    try:
        with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
            draft = Path(folder, "model")
            with draft.open("wb") as file:
                file.write(save(state["arrays"], {FORMAT: header}))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:  # name the caller's path, not the draft's
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read what :func:`write` wrote."""
    Path(path).open("rb").close()  # safetensors' own errors do not all name the path
    try:
        with safe_open(os.fspath(path), "numpy") as file:
            state = json.loads((file.metadata() or {})[FORMAT])
            return state | {"arrays": {key: file.get_tensor(key) for key in file.keys()}}  # noqa: SIM118
    except (SafetensorError, KeyError, json.JSONDecodeError) as error:
        raise ValueError(
            f"{path} is truncated, or is not a model from GLIDEForecaster.save_safetensors "
            f"({error!r}). A file from sktime's save() opens with sktime.base.load."
        ) from error
