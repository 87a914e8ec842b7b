"""One call that compares GLIDE with baselines."""

import math
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sktime.utils.parallel import parallelize
from tqdm.auto import tqdm

from sktime_glide import GLIDEForecaster, datasets, to_grid
from sktime_glide._checks import check_choice, check_integer, check_number
from sktime_glide.benchmarking import jobs
from sktime_glide.benchmarking.registry import make_baseline
from sktime_glide.benchmarking.scores import ALPHA
from sktime_glide.datasets.loaders import SOURCES
from sktime_glide.frames import read_frame

_STRATEGIES = {"roll": "no-update_params", "expanding": "refit"}
_GENERATED = {
    "syn-s": datasets.NPR("static"),
    "syn-d": datasets.NPR("dynamic"),
    "switching": datasets.Switching(),
}


def compare(
    data: Any,
    baselines: Sequence[str] | Mapping[str, Any] = ("seasonal naive", "VAR", "ridge"),
    *,
    glide: GLIDEForecaster | None = None,
    X: pd.DataFrame | None = None,
    scheme: str = "roll",
    horizons: Sequence[int] = (3, 6, 12),
    test_size: float = 0.1,
    n_origins: int | None = None,
    seeds: Sequence[int] = (0,),
    cache_dir: str | PathLike[str] | None = None,
    rerun: Collection[str] = (),
    backend: str | None = None,
    backend_params: dict[str, Any] | None = None,
    verbose: bool = True,
) -> pd.DataFrame:
    """Backtest GLIDE, the last value and the chosen baselines on the same rows.

    Each frame is put on its grid first. Errors are divided by each series' deviation over the
    first training rows, and pooled over every origin and over steps 1 to the horizon. Missing
    targets are left out; zeros are not, so MAPE is NaN where a target is zero. MASE is relative to
    the one-step error of the last value on the training rows. Pinball loss is the mean at levels
    0.1, 0.5 and 0.9, and coverage is that of the 80% interval, for models that have quantiles.

    Parameters
    ----------
    data : pd.DataFrame, str, list of str or dict
        A frame; names among "etth1", "exchange_rate", "electricity", "solar", "germany",
        "france", "syn-s", "syn-d" and "switching"; or frames by name.
    baselines : list of str or dict, default=("seasonal naive", "VAR", "ridge")
        Names for :func:`make_baseline`, or any sktime forecasters by name.
    glide : GLIDEForecaster, optional
        The model of the row "GLIDE"; by default ``GLIDEForecaster()``.
    X : pd.DataFrame, optional
        Covariates of a single plain frame, for the models that use them. Their future values are
        read, unless the ``past_covariates`` of ``glide`` lists the column.
    scheme : {"roll", "expanding"}, default="roll"
        Fit once and then only feed new rows, or fit again at every origin.
    horizons : list of int, default=(3, 6, 12)
        Horizons to report.
    test_size : float, default=0.1
        The newest share of the rows, over which the origins are spread.
    n_origins : int, optional
        The most origins; by default 64 to roll and 5 to refit.
    seeds : list of int, default=(0,)
        One run for each, of every model that has a ``random_state``.
    cache_dir : path, optional
        Keep each finished run here, so that an interrupted call resumes. A run is reused only
        for the same data, model settings, protocol and package version.
    rerun : list of str, default=()
        Models to run again even if they are in the cache.
    backend : str, optional
        sktime's parallel backend, such as "dask" or "loky", for the runs of each data set.
    backend_params : dict, optional
        Passed on to the backend.
    verbose : bool, default=True
        Show progress.

    Returns
    -------
    pd.DataFrame
        One row for each ``dataset``, ``model``, ``metric`` and ``horizon``, with the ``mean`` and
        ``std`` over ``n_seeds`` and the ``rank`` (1 is best; for coverage, nearest to 0.8).
        ``status`` is "ok" or "failed"; a failed model has NaN scores and its ``error``. The
        metrics include ``fit_seconds``, ``predict_seconds`` (of one forecast) and
        ``peak_memory_mb`` (how far the process grew during the run).

    Examples
    --------
    >>> from sktime_glide.benchmarking import compare
    >>> from sktime_glide.datasets import make_switching
    >>> y = make_switching(n_timepoints=300, n_series=3, random_state=0)
    >>> table = compare(y, ["VAR"], n_origins=4, verbose=False)
    >>> table.query("metric == 'MAE' and horizon == 12")["model"].tolist()
    ['GLIDE', 'naive', 'VAR']
    """
    check_choice("scheme", scheme, _STRATEGIES)
    check_number("test_size", test_size, 0, 1, closed=False)
    check_integer("n_origins", n_origins, 1, optional=True)
    for name, values, low in (("horizons", horizons, 1), ("seeds", seeds, 0)):
        for value in [*values] or [-1]:
            check_integer(f"Each of {name}", value, low)
    steps, folder = sorted(set(map(int, horizons))), None if cache_dir is None else Path(cache_dir)
    if not isinstance(baselines, Mapping):
        names = [baselines] if isinstance(baselines, str) else baselines
        baselines = {name: make_baseline(name) for name in names}
    glide = GLIDEForecaster() if glide is None else glide
    models = {"GLIDE": glide, "naive": make_baseline("naive"), **baselines}
    runs = [(name, one) for name, model in models.items() for one in _seeded(model, seeds)]
    frames = _frames(data)
    if X is not None and (len(frames) > 1 or X.index.nlevels > 1):
        raise ValueError("X goes with a single plain frame. Compare one data set at a time.")

    rows = []
    with tqdm(total=len(frames) * len(runs), unit="run", disable=not verbose) as progress:
        for dataset, y in frames.items():
            most = n_origins or (64 if scheme == "roll" else 5)
            origins = origin_rows(len(y), test_size, most, steps[-1])
            covariates = None if X is None else to_grid(X).reindex(y.index)
            protocol = (y, covariates, origins, steps, _STRATEGIES[scheme])
            work = [(name, jobs.Job(model, *protocol)) for name, model in runs]
            for wave in [work] if backend else [[one] for one in work]:
                progress.set_description(
                    f"{dataset}: {wave[0][0]}" if len(wave) == 1 else str(dataset)
                )
                results = _run_wave(wave, folder, rerun, backend, backend_params)
                for (name, _), result in zip(wave, results, strict=True):
                    rows += [(dataset, name, *row) for row in _rows(result, steps)]
                progress.update(len(wave))
    return _summary(
        pd.DataFrame(rows, columns=["dataset", "model", "metric", "horizon", "value", "error"])
    )


def origin_rows(rows: int, test_size: float, most: int, horizon: int) -> range:
    """Return the first row of each forecast, on a stride that meets every hour of a week."""
    first, last = round(rows * (1 - test_size)), rows - horizon
    if last < first:
        raise ValueError(
            f"test_size={test_size} leaves {rows - first} of the {rows} rows, fewer than the "
            f"horizon of {horizon}. Raise test_size or shorten the horizons."
        )
    stride = math.ceil((last - first + 1) / most)
    while math.gcd(stride, 168) != 1:
        stride += 1
    return range(first, last + 1, stride)


def _frames(data: Any) -> dict[Any, pd.DataFrame]:
    if isinstance(data, str | list | tuple):
        names = [data] if isinstance(data, str) else data
        for name in names:
            check_choice("data", name, [*SOURCES, *_GENERATED], "a DataFrame")
        data = {
            name: getattr(datasets, f"load_{name}")() if name in SOURCES else _GENERATED[name]["y"]
            for name in names
        }
    frames = {}
    for name, y in (data if isinstance(data, Mapping) else {"data": data}).items():
        layout, values = read_frame(y)
        times = layout.grid.times(np.arange(len(values)))
        flat = layout.series if layout.series.nlevels == 1 else layout.series.map(str)
        frames[name] = pd.DataFrame(values, times, flat)
    return frames


def _seeded(model: Any, seeds: Sequence[int]) -> list[Any]:
    names = [name for name in model.get_params() if name.split("__")[-1] == "random_state"]
    return (
        [model.clone().set_params(**dict.fromkeys(names, k)) for k in seeds] if names else [model]
    )


def _run_wave(
    wave: list[tuple[str, jobs.Job]],
    folder: Path | None,
    rerun: Collection[str],
    backend: str | None,
    backend_params: dict[str, Any] | None,
) -> list[Any]:
    keys = [job.key() if folder else "" for _, job in wave]
    results = [
        None if name in rerun else jobs.load(folder, key)
        for (name, _), key in zip(wave, keys, strict=True)
    ]
    todo = [k for k, result in enumerate(results) if result is None]
    done = parallelize(jobs.run, [wave[k][1] for k in todo], {}, backend, backend_params)
    for k, result in zip(todo, done, strict=True):
        results[k] = result
        jobs.store(folder, keys[k], result)
    return results


def _rows(result: dict[str, Any], horizons: list[int]) -> list[tuple[Any, ...]]:
    if "error" in result:
        return [("MAE", horizon, np.nan, result["error"]) for horizon in horizons]
    return [(*score, "") for score in result["scores"]]


def _summary(runs: pd.DataFrame) -> pd.DataFrame:
    runs["error"] = runs.groupby(["dataset", "model"], sort=False)["error"].transform("max")
    runs["value"] = runs["value"].where(runs["error"] == "")
    table = (
        runs.groupby(["dataset", "model", "metric", "horizon"], sort=False)
        .agg(
            mean=("value", "mean"),
            std=("value", "std"),
            n_seeds=("value", "size"),
            error=("error", "first"),
        )
        .reset_index()
    )
    target = np.where(table["metric"] == "coverage", ALPHA[-1] - ALPHA[0], 0)
    groups = [table[name] for name in ("dataset", "metric", "horizon")]
    table.insert(6, "rank", (table["mean"] - target).abs().groupby(groups).rank(method="min"))
    table.insert(8, "status", np.where(table["error"] == "", "ok", "failed"))
    return table
