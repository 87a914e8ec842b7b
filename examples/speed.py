"""Time GLIDE and TCV beside their peers, in one run.

Fits are timed on the first 90% of each data set. Parts that take no data generate their data.
"""

import argparse
import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter
from sktime.forecasting.model_evaluation import evaluate
from sktime.performance_metrics.forecasting import MeanAbsoluteError
from sktime.split import ExpandingWindowSplitter, SlidingWindowSplitter

from sktime_glide import GLIDEForecaster, TCVTransformer, datasets, tcv, to_grid
from sktime_glide.benchmarking import make_baseline

FH = list(range(1, 13))


def timed(work, *args, **options):
    start = time.perf_counter()
    result = work(*args, **options)
    return time.perf_counter() - start, result


def report(work, ours, peer, theirs):
    print(f"{work}: {ours:.4g} s; {peer} {theirs:.4g} s; {theirs / ours:.1f}x", flush=True)


def generated(rows, n):
    rng = np.random.default_rng(0)
    values = lfilter([0.3], [1, -0.9], rng.normal(size=(rows, n)), axis=0)
    values += np.sin(np.arange(rows)[:, None] * np.pi / 12 + rng.random(n))
    return pd.DataFrame(values, copy=False)


def load(name):
    if ARGS.quick:
        return generated(400, 3)
    if not Path(name).is_file():
        return getattr(datasets, f"load_{name}")()
    return to_grid(pd.read_csv(name, index_col=0, parse_dates=True))


def glide(**options):
    return GLIDEForecaster(FH, max_steps=2 if ARGS.quick else None, random_state=0, **options)


def peer(name, steps=None):
    return make_baseline(name, max_steps=2 if ARGS.quick else steps, random_state=0)


def fit_beside(names):
    """Time the default fit; with --stop-at, cut short a peer that is bound to pass that ratio."""
    for data in ARGS.data:
        y = load(data)
        y = y[: int(0.9 * len(y))]
        ours = timed(glide().fit, y)[0]
        for name in names:
            peer(name, 1).fit(generated(400, 3), fh=FH)  # imports are not timed
            steps = None
            if ARGS.stop_at:
                short, long = (timed(peer(name, k).fit, y, fh=FH)[0] for k in (2, 8))
                steps = int(1.1 * ARGS.stop_at * ours / max((long - short) / 6, 1e-3)) + 1
                steps = steps if steps < peer(name).max_steps else None
            label = name if steps is None else f"{name}, stopped after {steps} steps,"
            report(
                f"fit on {Path(data).name}", ours, label, timed(peer(name, steps).fit, y, fh=FH)[0]
            )


def fit():
    fit_beside(["TSMixer", "iTransformer"])


def slow_peers():
    fit_beside(["NHITS", "GraphWaveNet"])


def forecasts():
    y, count = load(ARGS.data[0]), 20 if ARGS.quick else 1000
    train, new = y[: -count - 12], y[-count - 12 :]
    forecaster = glide().fit(train)
    cv = SlidingWindowSplitter(FH, window_length=1)
    wide_time, wide = timed(forecaster.update_predict, new, cv, update_params=False)
    tidy_time, tidy = timed(forecaster.predict_rolling, new[:count])
    rows = [new[k : k + 1] for k in range(count)]
    loop_time, loop = timed(
        lambda: [forecaster.update(row, update_params=False).predict() for row in rows]
    )
    np.testing.assert_allclose(tidy["forecast"], np.ravel(loop), atol=1e-3 * y.std().max())
    np.testing.assert_allclose(
        wide[new.index[count - 1]].dropna(), loop[-1], atol=1e-3 * y.std().max()
    )
    report(f"{count} origins by update_predict", wide_time, "our loop", loop_time)
    report(f"{count} origins by predict_rolling", tidy_time, "our loop", loop_time)

    window = pd.DataFrame(train[-96:].to_numpy()).rename_axis("ds").reset_index()
    window = window.melt("ds", var_name="unique_id", value_name="y").astype({"unique_id": int})
    rival = peer("TSMixer", 1).fit(train, fh=FH)._fitted
    with warnings.catch_warnings(action="ignore"):
        theirs = np.median([timed(rival.predict, window)[0] for _ in range(count // 10)])
    report("one update and predict", loop_time / count, "neuralforecast's predict", theirs)


def backtest():
    y, folds = load(ARGS.data[0]), 2 if ARGS.quick else 10
    y, step = y / y.std(), len(y) // 100
    cv = ExpandingWindowSplitter(FH, len(y) - 12 - (folds - 1) * step, step)
    options = {"scoring": MeanAbsoluteError(), "error_score": "raise", "return_model": True}

    def run(strategy):
        seconds, scores = timed(evaluate, glide(), cv, y, strategy=strategy, **options)
        # One forecast a fold is a noisy score, so also score every cutoff up to the next fold.
        models = scores["fitted_forecaster"]
        table = pd.concat(one.predict_rolling(y[y.index > one.cutoff[0]][:step]) for one in models)
        every = (table["forecast"] - table["actual"]).abs().mean()
        return seconds, np.array([scores["test_MeanAbsoluteError"].mean(), every])

    (ours, updated), (theirs, refitted) = run("update"), run("refit")
    report("evaluate by update", ours, "by refit", theirs)
    print("MAE over refit's, at the folds and at every cutoff:", (updated / refitted).round(3))


def numpy_tcv(y):
    windows, n, total = sliding_window_view(y.to_numpy(), 24, axis=0), y.shape[1], 0.0
    size = max(2**19 // n**2, 16)
    for start in range(0, len(windows) - 1, size):
        z = windows[start : start + size + 1]
        z = z - z.mean(axis=-1, keepdims=True)
        z /= np.sqrt(np.einsum("kit,kit->ki", z, z))[..., None]
        change = np.diff(z @ z.transpose(0, 2, 1), axis=0)
        total += np.sqrt(np.einsum("kij,kij->k", change, change)).sum()
    return total / (2 * n * (len(windows) - 1))


def alone(work, *args):
    """Run in a fresh process, so that its peak memory is this work's alone."""
    if ARGS.quick:
        return work(*args)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *args).result()


def peak_mb():
    """Return this process's peak resident memory, on Linux."""
    status = Path("/proc/self/status")
    return (
        int(status.read_text().split("VmHWM:")[1].split()[0]) / 1000 if status.exists() else np.nan
    )


def tcv_row(rows, n):
    y = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, n)), copy=False)
    before = peak_mb()
    (ours, value), transform = timed(tcv, y), timed(TCVTransformer().fit_transform, y)[0]
    memory = f"{rows} x {n} (peak {peak_mb():.0f} MB, {before:.0f} MB before the call)"
    theirs, expected = timed(numpy_tcv, y)
    np.testing.assert_allclose(value, expected)
    part = y.iloc[: rows // 50, :40]  # pandas is timed on a part, and scaled by rows and pairs
    rolling = timed(part.rolling(24).corr)[0] * 50 * (n / part.shape[1]) ** 2
    faster = min((theirs, "batched NumPy"), (rolling, "pandas, estimated"))
    report(f"tcv on {memory}", ours, *faster[::-1])
    report("TCVTransformer on the same", transform, *faster[::-1])


def volatility():
    for shape in [(2000, 4)] if ARGS.quick else [(333_000, 16), (26_000, 321)]:
        alone(tcv_row, *shape)


def scale_row(rows, n, steps):
    forecaster, y = GLIDEForecaster(FH, max_steps=steps, random_state=0), generated(rows, n)
    seconds = timed(lambda: forecaster.fit(y).predict())[0]
    taken = forecaster.training_history_.index[-1]
    print(
        f"fit and predict on {rows} x {n}: {seconds:.2f} s, {taken} steps, peak {peak_mb():.0f} MB",
        flush=True,
    )


def scale():
    shapes = [(100, 3), (333_060, 16), (26_304, 321), (10_000, 1000)]
    for shape in shapes[:1] if ARGS.quick else shapes:
        alone(scale_row, *shape, 2 if ARGS.quick else None)


def panel_row(n, rows):
    noise = np.random.default_rng(0).normal(size=(n, rows))
    noise[0, 2:] = 0.9 * noise[-1, :-2] + 0.4 * noise[0, 2:]  # the last series leads the first
    values = 20 + 2 * noise + 3 * np.sin(np.arange(rows) * 2 * np.pi / 7)
    index = pd.MultiIndex.from_product([range(n), pd.date_range("2024", periods=rows)])
    y, forecaster = pd.DataFrame({"y": values.ravel()}, index), GLIDEForecaster(28, random_state=0)
    seconds = timed(lambda: forecaster.fit(y).predict_quantiles(alpha=[0.1, 0.5, 0.9]))[0]
    edge = forecaster.get_edges().iloc[0].tolist()
    print(f"{n} series x {rows} days: {seconds:.0f} s, peak {peak_mb():.0f} MB, first edge {edge}")


def panels():
    for shape in [(5, 100)] if ARGS.quick else [(3000, 730), (30_000, 730)]:
        alone(panel_row, *shape)


def one_fit(threads):
    torch.set_num_threads(threads)
    return timed(GLIDEForecaster(FH, random_state=0).fit, generated(8000, 8))[0]


def busy():
    """Time two fits at once, with a thread for every core and with one each."""
    seconds = []
    for threads in [] if ARGS.quick else [os.cpu_count(), 1]:
        with ProcessPoolExecutor(2, get_context("spawn")) as pool:
            seconds.append(max(pool.map(one_fit, [threads] * 2)))
    if seconds:
        report("two fits at once", seconds[0], "with one thread each", seconds[1])


def horizons():
    y = load(ARGS.data[0])
    near, far = (timed(glide().set_params(fh=steps).fit, y)[0] for steps in (24, 168))
    report("fit for 24 steps", near, "for 168", far)


def calls():
    """Time the other public calls, each after one new row."""
    names = ["predict", "predict_interval", "predict_mean", "predict_cov", "predict_samples"]
    names += ["explain", "summary", "get_edges"]
    for shape in [(120, 3)] if ARGS.quick else [(300, 4), (5000, 100)]:
        y, seconds = generated(*shape), {}
        forecaster = glide().fit(y[: -len(names) - 1])
        forecaster.predict()
        for k, name in enumerate(names, -len(names) - 1):
            forecaster.update(y[k : k + 1], update_params=False)
            seconds[name] = timed(getattr(forecaster, name))[0]
        seconds["update with training"] = timed(forecaster.update, y[-1:])[0]
        print(shape, *(f"{name} {1000 * taken:.0f} ms;" for name, taken in seconds.items()))


PARTS = [fit, busy, horizons, forecasts, backtest, calls, volatility, scale, panels, slow_peers]

if __name__ == "__main__":
    names = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=names, default=list(names)[:-1])
    parser.add_argument("--data", nargs="+", default=["etth1"], help="data set names, or CSV files")
    parser.add_argument("--stop-at", type=float, help="cut a peer short once it passes this ratio")
    parser.add_argument("--quick", action="store_true", help="a few seconds, on generated data")
    ARGS = parser.parse_args()
    for name in ARGS.parts:
        names[name]()
