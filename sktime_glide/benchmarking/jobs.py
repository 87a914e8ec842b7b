"""One model on one data set: a run of ``ForecastingBenchmark``, and its entry in the cache."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import psutil
from sktime.benchmarking.forecasting import ForecastingBenchmark
from sktime.split import ExpandingWindowSplitter

from sktime_glide import __version__
from sktime_glide.benchmarking.scores import pooled, scorers
from sktime_glide.preprocessing.scaling import location_and_scale


@dataclass(frozen=True)
class Job:
    """Everything that decides one result."""

    forecaster: Any
    y: pd.DataFrame
    X: pd.DataFrame | None
    origins: range
    horizons: list[int]
    strategy: str

    def key(self) -> str:
        """Hash the data, the model's settings, the protocol and the package's version."""
        frames = [frame for frame in (self.y, self.X) if frame is not None]
        data = [(list(map(str, f)), pd.util.hash_pandas_object(f).to_numpy()) for f in frames]
        protocol = json.dumps([list(self.origins), self.horizons, self.strategy, __version__])
        return str(joblib.hash([data, protocol, _description(self.forecaster)]))


def _description(value: Any) -> Any:
    if hasattr(value, "get_params") and not isinstance(value, type):
        settings = sorted(value.get_params(deep=False).items())
        return [type(value).__module__, type(value).__qualname__, _description(settings)]
    if isinstance(value, list | tuple):
        return [_description(item) for item in value]
    if code := getattr(value, "__code__", None):  # a lambda cannot be pickled
        return [code.co_code, repr(code.co_consts), code.co_names, repr(value.__closure__)]
    return joblib.hash(value)


@contextmanager
def _memory_samples() -> Iterator[list[int]]:
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.05):
            samples.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()
        samples.append(process.memory_info().rss)


def run(job: Job, meta: Any = None) -> dict[str, Any]:
    """Return ``{"scores": [[metric, horizon, value], ...]}``, or ``{"error": message}``."""
    training = job.y.to_numpy()[: job.origins[0]]
    scale = location_and_scale(training)[1]
    naive = np.ma.masked_invalid(np.abs(np.diff(training, axis=0))).mean(axis=0).filled(0)
    quantiles = job.forecaster.get_tag("capability:pred_int")
    sums = scorers(job.horizons, scale, np.where(naive > 0, naive, scale), quantiles)
    steps = np.arange(1, max(job.horizons) + 1)
    benchmark = ForecastingBenchmark()
    benchmark.add_estimator(job.forecaster, "model")
    benchmark.add_task(
        lambda: job.y if job.X is None else (job.y, job.X),
        ExpandingWindowSplitter(steps, job.origins.start, job.origins.step),
        sums,
        task_id="task",
        strategy=job.strategy,
    )
    with _memory_samples() as memory:
        table = benchmark.run()
    for failure in benchmark.failed_experiments:
        return {"error": f"{failure.exception_type}: {failure.exception_message}"}

    def by_fold(name: str) -> np.ndarray:
        return table[[f"{name}_fold_{k}_test" for k in range(len(job.origins))]].to_numpy(float)[0]

    totals = {scorer.name: float(by_fold(scorer.name).sum()) for scorer in sums}
    scores = [[name, h, value] for h in job.horizons for name, value in pooled(totals, h).items()]
    fits = by_fold("fit_time")
    costs = {
        "fit_seconds": fits.mean() if job.strategy == "refit" else fits[0],
        "predict_seconds": by_fold("pred_time").mean(),
        "peak_memory_mb": (max(memory) - memory[0]) / 1e6,
    }
    return {"scores": scores + [[name, max(job.horizons), float(v)] for name, v in costs.items()]}


def load(folder: Path | None, key: str) -> dict[str, Any] | None:
    """Return a finished result, if there is one."""
    file = folder and folder / f"{key}.json"
    return json.loads(file.read_text()) if file and file.exists() else None


def store(folder: Path | None, key: str, result: dict[str, Any]) -> None:
    """Keep a result, atomically. A failure is not kept, so the next call tries it again."""
    if folder is not None and "error" not in result:
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{key}.part"
        draft.write_text(json.dumps(result))
        draft.replace(folder / f"{key}.json")
