"""Score GLIDE, or a baseline, on tasks of fev-bench (Shchur et al. 2025) with the fev package.

    python examples/fev_bench.py                          # the eleven tasks that the manual reports
    python examples/fev_bench.py epf_de --params '{"static_graph": null}'
    python examples/fev_bench.py hospital --model Chronos-2 --folder fev_datasets

The model is fitted at a task's first window, and again whenever the history has grown by 12%. In
between it only reads the new rows. Items that end at the same time form one panel; others are
forecast apart, so that none sees past another's cutoff. Static columns are not used. A model
without quantiles gives its point forecast at every level.
"""

import argparse
import json
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import datasets
import fev
import numpy as np
import pandas as pd

from sktime_glide import GLIDEForecaster
from sktime_glide.benchmarking import make_baseline
from sktime_glide.benchmarking.covariates import usable_covariates
from sktime_glide.datasets import make_switching

FEV_BENCH = (
    "https://raw.githubusercontent.com/autogluon/fev/"
    "1bc95fd779b3bbfccd85c91178e56075d8fc2e45/benchmarks/fev_bench/tasks.yaml"
)
REPORTED = [
    *("ETT_1D", "ETT_1H", "ETT_1W", "epf_be", "epf_de", "epf_fr", "epf_np", "epf_pjm"),
    *("hospital", "uci_air_quality_1D", "uci_air_quality_1H"),
]
REFIT_GROWTH = 1.12
MOST_SERIES_IN_PANEL = 2000


@dataclass
class Fitted:
    """One panel's forecaster, and what it has been given."""

    forecaster: object
    rows: int
    dtypes: pd.Series | None  # of the covariates that it takes


def panels(past, task):
    """Yield the items that are forecast together."""
    ends = past.groupby(task.id_column, sort=False)[task.timestamp_column].max()
    size = max(MOST_SERIES_IN_PANEL // len(task.target_columns), 1)
    for _, group in ends.groupby(ends):
        for start in range(0, len(group), size):
            yield tuple(group.index[start : start + size])


def indexed(rows, items, task):
    """Return the items' rows by time, or by item and time if there are several."""
    keys = [task.id_column] * (len(items) > 1) + [task.timestamp_column]
    return rows[rows[task.id_column].isin(items)].set_index(keys)


def covariates(rows, dtypes):
    """Return the columns that a model takes, with NaN for past-only ones and new categories."""
    if dtypes is None:
        return None
    X = rows.reindex(columns=dtypes.index)
    for name, dtype in dtypes.items():
        if dtype == "category":
            X[name] = X[name].astype(object).where(X[name].isin(dtype.categories)).astype(dtype)
    return X


def bring_to_cutoff(fitted, model, past, task):
    """Feed a panel's forecaster the new rows, or fit a new one."""
    y, times = past[task.target_columns].astype(float), past.index.get_level_values(-1)
    if fitted is not None and times.nunique() < REFIT_GROWTH * fitted.rows:
        new = times > fitted.forecaster.cutoff[0]
        if times.min() <= fitted.forecaster.cutoff[0] < times.max():
            X = covariates(past[new], fitted.dtypes)
            fitted.forecaster.update(y[new], X, update_params=False)
            return fitted
    X = past[task.dynamic_columns]
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    forecaster, X = usable_covariates(model, X, task.past_dynamic_columns)
    forecaster.fit(y, X, fh=list(range(1, task.horizon + 1)))
    return Fitted(forecaster, times.nunique(), None if X is None else X.dtypes)


def forecast(fitted, future, items, task):
    """Return each item's (step, target, point and then quantiles)."""
    forecaster, X, levels = (
        fitted.forecaster,
        covariates(future, fitted.dtypes),
        task.quantile_levels,
    )
    shape = (len(items), task.horizon, len(task.target_columns), -1)
    point = forecaster.predict(X=X).loc[future.index].to_numpy().reshape(shape)
    quantiles = point.repeat(len(levels), axis=-1)
    if levels and forecaster.get_tag("capability:pred_int"):
        table = forecaster.predict_quantiles(X=X, alpha=list(levels))
        quantiles = table.loc[future.index].to_numpy().reshape(shape)
    return dict(zip(items, np.concatenate([point, quantiles], axis=-1), strict=True))


def evaluate(model, task, model_name):
    """Return fev's summary of the model on one task."""
    keys = ["predictions", *map(str, task.quantile_levels)]
    predictions, fitted, fit_seconds, predict_seconds = [], {}, 0.0, 0.0
    for window in task.iter_windows(num_proc=1):
        past, future, _ = fev.convert_input_data(window, adapter="pandas")
        earlier, fitted, by_item = fitted, {}, {}
        for items in panels(past, task):
            started = time.perf_counter()
            rows = indexed(past, items, task)
            fitted[items] = bring_to_cutoff(earlier.get(items), model, rows, task)
            ready = time.perf_counter()
            by_item |= forecast(fitted[items], indexed(future, items, task), items, task)
            fit_seconds += ready - started
            predict_seconds += time.perf_counter() - ready
        values = np.array([by_item[item] for item in past[task.id_column].unique()])
        predictions.append(
            {
                target: [dict(zip(keys, item.T, strict=True)) for item in values[:, :, k]]
                for k, target in enumerate(task.target_columns)
            }
        )
    return task.evaluation_summary(predictions, model_name, fit_seconds, predict_seconds)


def generated_task(folder):
    """Write a small data set in fev's long format, and return a task on it."""
    y = make_switching(n_timepoints=80, n_series=2, random_state=0)
    y.index = pd.date_range("2024-01-01", periods=len(y), name="timestamp")
    datasets.config.HF_DATASETS_CACHE = Path(folder)
    rows = y.melt(var_name="id", value_name="target", ignore_index=False).astype({"id": str})
    rows.reset_index().to_parquet(file := Path(folder) / "rows.parquet")
    scoring = {"eval_metric": "SQL", "extra_metrics": ["MASE"], "quantile_levels": [0.1, 0.5, 0.9]}
    return fev.Task(str(file), horizon=4, num_windows=2, task_name="generated", **scoring)


def chosen_tasks(definitions, names):
    tasks = {task.task_name: task for task in fev.Benchmark.from_yaml(definitions).tasks}
    names = names or (REPORTED if definitions == FEV_BENCH else ["all"])
    if unknown := set(names) - {"all", *tasks}:
        raise SystemExit(f"No task is named {sorted(unknown)}. There are: {', '.join(tasks)}.")
    return list(tasks.values()) if "all" in names else [tasks[name] for name in names]


def run(tasks, args):
    params = {"random_state": 0} | ({"max_steps": 2} if args.quick else {}) | args.params
    glide = args.model.upper() == "GLIDE"
    model = GLIDEForecaster(**params) if glide else make_baseline(args.model, **params)
    summaries = []
    for task in tasks:
        summaries.append(evaluate(model, task, args.model) | {"params": json.dumps(params)})
        print(f"{task.task_name}: {summaries[-1]['test_error']:.4f}", flush=True)
        if args.output:
            pd.DataFrame(summaries).to_csv(args.output, index=False)
    table = pd.DataFrame(summaries).set_index("task_name")
    print(table.filter(["SQL", "MASE", "training_time_s", "inference_time_s"]).round(4).to_string())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help="task names, or 'all'")
    parser.add_argument("--model", default="GLIDE", help="GLIDE, or a name for make_baseline")
    parser.add_argument("--params", type=json.loads, default={}, help="its parameters, as JSON")
    parser.add_argument("--tasks", default=FEV_BENCH, help="the file or URL of the definitions")
    parser.add_argument("--folder", type=Path, help="read FOLDER/DATASET/*.parquet, not the hub")
    parser.add_argument("--output", help="a CSV file of summaries, as fev.leaderboard reads them")
    parser.add_argument("--quick", action="store_true", help="a few seconds, on generated data")
    args = parser.parse_args()
    if args.folder:
        if not args.folder.is_dir():
            parser.error(f"--folder {args.folder} is not a folder")
        os.environ["FEV_DATASETS_PREFIX"] = args.folder.resolve().as_posix()
    if args.folder or args.quick:
        datasets.config.HF_HUB_OFFLINE = True  # or it would report each load to the hub
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        run([generated_task(folder)] if args.quick else chosen_tasks(args.tasks, args.names), args)


if __name__ == "__main__":
    main()
