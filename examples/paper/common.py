"""The protocol that the reruns of the paper share."""

import argparse
from pathlib import Path

import pandas as pd

from sktime_glide import GLIDEForecaster, datasets
from sktime_glide.benchmarking import compare, make_baseline

PAPER = {"static_graph": "correlation", "dynamic_graph": "gradient", "use_candidates": False}
PAPER_BASELINES = [
    *("DCRNN", "GraphWaveNet", "MTGNN", "TPGNN", "StemGNN", "FourierGNN"),
    *("Informer", "Autoformer", "FEDformer", "Reformer", "TCN", "LSTNet", "SFM"),
    *("TimeMixer", "TimeXer", "PatchTST", "VAR", "DLinear"),
]
FURTHER_BASELINES = ["seasonal naive", "ridge", "gradient boosting", "iTransformer", "Chronos-2"]
SYNTHETIC = {"Syn-S": "static", "Syn-D": "dynamic"}
ORIGINS, SEEDS = 48, (0, 1, 2)


def arguments(description, data):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", nargs="*", default=data, help="data set names, or CSV files")
    parser.add_argument("--quick", action="store_true", help="a few seconds, on generated data")
    parser.add_argument("--baselines", nargs="*", default=FURTHER_BASELINES + PAPER_BASELINES)
    parser.add_argument("--cache", default="benchmark-cache", help="finished runs are kept here")
    parser.add_argument("--output", help="a CSV file for every score")
    parser.add_argument("--rerun-glide", action="store_true", help="redo GLIDE's rows only")
    args = parser.parse_args()
    if args.quick:
        args.data, args.baselines, args.cache = list(SYNTHETIC), ["VAR"], None
    return args


def synthetic(name, args):
    """Return the rows and the truth of a generated data set."""
    options = {"random_state": 0, "return_truth": True} | (
        {"n_timepoints": 240} if args.quick else {}
    )
    if name == "switching":
        return datasets.make_switching(**options)
    return datasets.make_npr(SYNTHETIC[name], **options)


def generated(name):
    return name in SYNTHETIC or name == "switching"


def load(name, args):
    if generated(name):
        return synthetic(name, args)[0]
    if not Path(name).is_file():
        return getattr(datasets, f"load_{name}")()
    y = pd.read_csv(name, index_col=0)
    return y if y.index.dtype.kind == "i" else y.set_axis(pd.to_datetime(y.index))


def label(name):
    return Path(name).name.split(".")[0]


def glide(args, **settings):
    return GLIDEForecaster(max_steps=2 if args.quick else None, **settings)


def protocol(name, args):
    """Return the share of test rows and the most origins."""
    return (0.2 if generated(name) else 0.1), (2 if args.quick else ORIGINS)


def backtest(name, args, variants, baselines=(), seeds=SEEDS):
    """Score GLIDE and its variants on every seed, and the slower baselines on the first."""
    test_size, n_origins = protocol(name, args)
    data = {label(name): load(name, args)}
    shared = {"glide": glide(args), "test_size": test_size, "n_origins": n_origins}
    shared |= {"cache_dir": args.cache, "verbose": not args.quick}
    ours = {model: glide(args, **settings) for model, settings in variants.items()}
    rerun = ["GLIDE", *ours] if args.rerun_glide else []
    tables = [compare(data, ours, seeds=seeds[:1] if args.quick else seeds, rerun=rerun, **shared)]
    if baselines:
        tables.append(compare(data, {model: make_baseline(model) for model in baselines}, **shared))
    table = pd.concat(tables).drop_duplicates(["model", "metric", "horizon"])
    failures = table.query("status == 'failed'").drop_duplicates("model")
    for model, error in zip(failures["model"], failures["error"], strict=True):
        print(f"{model} failed on {label(name)}: {error}")
    return table


def save(table, args):
    if args.output:
        table.to_csv(args.output, index=False)


def show(title, table, metric="MAE", horizons=(12,)):
    """Print models by data set and horizon, with the deviation over seeds where there is one."""
    rows = table[(table["metric"] == metric) & table["horizon"].isin(horizons)]
    digits = 1 if metric == "fit_seconds" else 3
    spread = rows["std"].map(lambda std: f" ± {std:.{digits}f}" if std >= 0 else "")
    rows = rows.assign(text=rows["mean"].map(f"{{:.{digits}f}}".format) + spread)
    wide = rows.pivot_table("text", "model", ["dataset", "horizon"], "first", sort=False)
    print(f"\n{title}\n{wide.to_string()}")
