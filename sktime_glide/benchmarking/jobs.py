"""One model on one data set: its run, and its entry in the cache."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sktime_glide import __version__
from sktime_glide.benchmarking.backtest import backtest
from sktime_glide.benchmarking.fingerprint import fingerprint
from sktime_glide.benchmarking.scores import error_sums
from sktime_glide.benchmarking.tasks import Task

_SECONDS_BETWEEN_SAMPLES = 0.05
_MEGABYTE = 1e6


@dataclass(frozen=True)
class Job:
    """Everything that decides one result."""

    forecaster: Any
    task: Task

    def file(self, folder: Path | None) -> Path | None:
        """Return the job's place in the cache; none if its model cannot be told from others."""
        key = folder and fingerprint([self.forecaster, vars(self.task), __version__])
        return folder / f"{key}.json" if folder and key else None


@dataclass(frozen=True)
class Result:
    """The (origin, step) sums of each error and the costs of a run, or why it failed."""

    sums: dict[str, np.ndarray] = field(default_factory=dict)
    costs: dict[str, float] = field(default_factory=dict)
    refitted: bool = False
    error: str = ""


def run(job: Job, meta: Any = None) -> Result:
    """Backtest and score. ``meta`` is what sktime's parallel backends pass to every call."""
    try:
        with _memory_samples() as memory:
            outcome = backtest(job.forecaster, job.task)
    except Exception as error:  # one model's fault must not end the comparison
        return Result(error=f"{type(error).__name__}: {error}")
    costs = {"fit_seconds": outcome.fit_seconds, "predict_seconds": outcome.predict_seconds}
    costs["peak_memory_mb"] = (max(memory) - memory[0]) / _MEGABYTE if memory else np.nan
    return Result(error_sums(job.task, outcome.points, outcome.deciles), costs, outcome.refitted)


@contextmanager
def _memory_samples() -> Iterator[list[int]]:
    """Sample the size of the process; the list stays empty without the benchmark extra."""
    if find_spec("psutil") is None:
        yield []
        return
    import psutil

    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(_SECONDS_BETWEEN_SAMPLES):
            samples.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()
        samples.append(process.memory_info().rss)


def load(file: Path | None) -> Result | None:
    """Return a finished result, if there is one."""
    if file is None or not file.exists():
        return None
    saved = json.loads(file.read_text())
    return Result(**saved | {"sums": {name: np.array(s) for name, s in saved["sums"].items()}})


def store(file: Path | None, result: Result) -> None:
    """Keep a result, atomically. A failure is not kept, so the next call tries it again."""
    if file is not None and not result.error:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(".part")
        draft.write_text(json.dumps(asdict(result), default=np.ndarray.tolist))
        draft.replace(file)
