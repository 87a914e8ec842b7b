"""The fev-bench script, on files made here."""

import json
import runpy
import sys
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest

from tests.helpers import noise, waves

SCRIPT = Path(__file__).parents[2] / "examples" / "fev_bench.py"
ROWS, HORIZON, WINDOWS = 90, 4, 4
TASK = {
    "dataset_path": "nobody/nothing",
    "dataset_config": "shops",
    "horizon": HORIZON,
    "num_windows": WINDOWS,
    "eval_metric": "SQL",
    "extra_metrics": ["MASE"],
    "quantile_levels": [0.1, 0.5, 0.9],
    "target": ["a", "b"],
    "known_dynamic_columns": ["s0", "event"],
    "past_dynamic_columns": ["s1"],
}


@pytest.fixture
def shops(tmp_path, monkeypatch):
    """Three items of two targets; the second ends later, and one event is new in the last rows."""
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("FEV_DATASETS_PREFIX", "")
    events = np.where(np.arange(ROWS) % 9, "none", "sale")
    events[-6] = "fair"
    items = [
        (waves(ROWS, 2, seed=k) * (k + 1) + [10 * k, 50])
        .join(noise(ROWS, 2, k))
        .assign(id=f"shop {k}", event=events, timestamp=pd.date_range(start, periods=ROWS))
        for k, start in enumerate(["2024-01-01", "2024-02-01", "2024-01-01"])
    ]
    (tmp_path / "shops").mkdir()
    pd.concat(items, ignore_index=True).to_parquet(tmp_path / "shops" / "train.parquet")
    (tmp_path / "tasks.yaml").write_text(json.dumps({"tasks": [TASK]}))
    return np.hstack([item[["a", "b"]] for item in items])


def summary(folder, monkeypatch, *arguments):
    files = ["--tasks", folder / "tasks.yaml", "--folder", folder, "--output", folder / "out.csv"]
    monkeypatch.setattr(sys, "argv", [SCRIPT.name, *arguments, *map(str, files)])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    return pd.read_csv(folder / "out.csv").iloc[0]


def last_value_mase(y):
    origins = range(ROWS - WINDOWS * HORIZON, ROWS, HORIZON)
    return np.mean(
        [abs(y[o : o + HORIZON] - y[o - 1]) / abs(np.diff(y[:o], axis=0)).mean(0) for o in origins]
    )


def test_a_baseline_scores_what_it_does_by_hand(shops, tmp_path, monkeypatch):
    found = summary(tmp_path, monkeypatch, "shops", "--model", "naive")
    assert found["MASE"] == pytest.approx(last_value_mase(shops))
    assert found["SQL"] == pytest.approx(found["MASE"])


def test_glide_takes_its_parameters_and_the_covariates(shops, tmp_path, monkeypatch):
    found = summary(tmp_path, monkeypatch, "--params", '{"max_steps": 2, "sp": 12}')
    assert found["SQL"] < found["MASE"] < 0.5 * last_value_mase(shops)
    with pytest.raises(ValueError, match="path_order"):
        summary(tmp_path, monkeypatch, "--params", '{"path_order": -1}')
    with pytest.raises(SystemExit, match="No task is named.*shops"):
        summary(tmp_path, monkeypatch, "shoes")
