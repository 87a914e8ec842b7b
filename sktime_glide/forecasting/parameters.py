"""The forecaster's parameters, checked and put in the terms of arrays."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch

from sktime_glide._checks import check_choice, check_integer, check_number, listing, resolve_seed
from sktime_glide.frames import to_floats
from sktime_glide.frames.labelled import LabelledRows
from sktime_glide.graphs.static import STATIC_GRAPHS
from sktime_glide.training.plan import Budget, Settings

DYNAMIC_GRAPHS = ("lagged", "gradient", "raw", "random", None)
MAX_SERIES = 2000


def resolve_device(device: Any) -> str:
    """Pick a GPU for "auto" if there is one; refuse a device that is not there."""
    if device is None or device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    present = ["cpu", *(f"cuda:{k}" for k in range(torch.cuda.device_count()))]
    check_choice("device", str(device), ["auto", *present, *["cuda"] * (len(present) > 1)])
    return str(device)


def budget(p: dict[str, Any], device: str) -> Budget:
    """Check the training parameters."""
    check_integer("max_steps", p["max_steps"], 1, optional=True)
    check_integer("batch_size", p["batch_size"], 1, optional=True)
    check_number("learning_rate", p["learning_rate"], 0, 1, closed=False)
    check_number("validation_fraction", p["validation_fraction"], 0, 0.5, closed=False)
    check_choice("verbose", p["verbose"], (False, True))
    steps, size = (p[name] and int(p[name]) for name in ("max_steps", "batch_size"))
    return Budget(steps, size, p["learning_rate"], p["validation_fraction"], device, p["verbose"])


def settings(p: dict[str, Any], store: LabelledRows, horizon: int) -> Settings:
    """Check the model's parameters against each other and the data."""
    rows, n = store.history.values.shape
    if n > MAX_SERIES:
        raise ValueError(
            f"y has {n} series; the limit is {MAX_SERIES}. The graphs grow with the square of that "
            f"number, and would take about {4e-7 * n * n:.1f} GB. Fit groups of related series."
        )
    check_integer("window_length", p["window_length"], 2, optional=True)
    if (p["window_length"] or 0) >= rows:
        raise ValueError(
            f"window_length must be below the {rows} rows of y; found {p['window_length']}. Lower "
            "it, or leave it None."
        )
    check_integer("n_neighbors", p["n_neighbors"], 1)
    check_integer("path_order", p["path_order"], 0)
    check_integer("hidden_size", p["hidden_size"], 1)
    check_choice("dynamic_graph", p["dynamic_graph"], DYNAMIC_GRAPHS)
    check_choice("use_candidates", p["use_candidates"], (True, False))
    if len(store.known) and not p["use_candidates"]:
        raise ValueError(
            "use_candidates must be True to use X: the paper's network has no input for it."
        )
    return Settings(
        horizon=horizon,
        window_length=p["window_length"] and int(p["window_length"]),
        periods=_periods(p["sp"], rows),
        period_hints=store.layout.grid.calendar_periods(),
        static_graph=_static_graph(p["static_graph"], store.layout.series),
        dynamic_graph=p["dynamic_graph"],
        n_neighbors=int(p["n_neighbors"]),
        path_order=int(p["path_order"]),
        hidden_size=int(p["hidden_size"]),
        use_candidates=bool(p["use_candidates"]),
        known=store.known,
        seed=resolve_seed(p["random_state"]),
    )


def _periods(sp: Any, rows: int) -> list[int] | None:
    if sp is None:
        return None
    periods = list(sp) if isinstance(sp, list | tuple) else [sp]
    if len(periods) > 2 or not all(isinstance(k, Integral) and 1 <= int(k) < rows for k in periods):
        raise ValueError(
            f"sp must be None, or one or two integers from 1 to {rows - 1}, below the rows of y; "
            f"found {sp!r}."
        )
    return [int(period) for period in periods if period > 1]


def _static_graph(choice: Any, series: pd.Index) -> str | np.ndarray | None:
    if not isinstance(choice, pd.DataFrame):
        check_choice("static_graph", choice, STATIC_GRAPHS, "a DataFrame labelled by series")
        return choice
    for axis, labels in (("rows", choice.index), ("columns", choice.columns)):
        missing = [name for name in series if name not in labels]
        if missing or not labels.is_unique:
            found = f"lack {listing(missing)}" if missing else "repeat a name"
            raise ValueError(
                f"static_graph must name each series of y once, but its {axis} {found}."
            )
    return np.nan_to_num(to_floats(choice.loc[series, series], "static_graph"))
