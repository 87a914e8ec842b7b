"""The table that ``compare`` returns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sktime_glide.benchmarking import scores
from sktime_glide.benchmarking.jobs import Result

REFERENCE = "GLIDE"
_COLUMNS = [
    *("dataset", "model", "metric", "horizon", "mean", "std", "rank", "n_seeds", "status", "error"),
    *("low", "high", "gap", "gap_low", "gap_high", "refitted"),
]


def summarise(
    dataset: Any, runs: dict[str, list[Result]], origins: range, horizons: list[int]
) -> pd.DataFrame:
    """Return one data set's rows, from each model's run on every seed."""
    rows = []
    for model, results in runs.items():
        error = next((result.error for result in results if result.error), "")
        shared = {
            "dataset": dataset,
            "model": model,
            "n_seeds": len(results),
            "status": "failed" if error else "ok",
            "error": error,
            "refitted": any(result.refitted for result in results),
        }
        if error:
            rows += [shared | {"metric": "MAE", "horizon": horizon} for horizon in horizons]
            continue
        rows += [shared | row for row in _errors(results, runs[REFERENCE], origins, horizons)]
        for cost in results[0].costs:
            values = [result.costs[cost] for result in results]
            rows.append(shared | {"metric": cost, "horizon": horizons[-1]} | _over_seeds(values))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    target = np.where(table["metric"] == "coverage", scores.NOMINAL_COVERAGE, 0)
    distance = (table["mean"] - target).abs()
    return table.assign(rank=distance.groupby([table["metric"], table["horizon"]]).rank("min"))


def _errors(
    results: list[Result], reference: list[Result], origins: range, horizons: list[int]
) -> Iterator[dict[str, Any]]:
    for horizon in horizons:
        blocks = scores.origin_blocks(origins, horizon)
        for metric in scores.METRICS:
            own, other = (
                np.array([scores.pooled(run.sums, metric, horizon, blocks) for run in runs])
                for runs in (results, reference)
            )
            gap = own.mean(axis=0) - other.mean(axis=0)
            row = {"metric": metric, "horizon": horizon, "gap": gap[0]} | _over_seeds(own[:, 0])
            highest = 1 if metric == "coverage" else np.inf
            row["low"], row["high"] = np.clip(scores.interval(own.mean(axis=0)), 0, highest)
            row["gap_low"], row["gap_high"] = scores.interval(gap)
            yield row


def _over_seeds(values: Any) -> dict[str, Any]:
    return {"mean": np.mean(values), "std": np.std(values, ddof=1) if len(values) > 1 else np.nan}
