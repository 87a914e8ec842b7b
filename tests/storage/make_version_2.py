"""Write the version 2 models and their forecasts: ``python -m tests.storage.make_version_2``.

Their prior is tiny and has random weights, so the files are small, and only a model that uses the
prior in its own file gives these forecasts.
"""

import json
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import torch

from sktime_glide.prior.config import PriorConfig
from sktime_glide.prior.network import PriorNetwork
from tests.storage.cases import CASES, LATER_ROWS, LEVELS

FOLDER = Path(__file__).with_name("saved")
NAMES = {"covariates": {"holidays": "DE", "bounds": (-4, None)}, "trailing": {}}
WIDTH, LOGGED_ORIGINS = 8, 15


def tiny_prior():
    generator = torch.Generator().manual_seed(0)
    sizes = dict.fromkeys(["series_width", "step_width", "reference_width"], WIDTH)
    prior = PriorNetwork(PriorConfig(**sizes, series_blocks=1, step_blocks=1), generator)
    for weight in prior.requires_grad_(False).parameters():
        weight.copy_((weight + 0.1 * torch.randn(weight.shape, generator=generator)).half())
    return prior


def forecasts(name, forecaster):
    """Quantiles at the cutoff, and after enough rows that graphs and intervals are fitted anew."""
    case = CASES[name]
    times = case.y.index[[-LATER_ROWS - 1, -20]]
    table = forecaster.predict_rolling(case.later(), times, 7, case.X, LEVELS)
    return table[[f"q{level}" for level in LEVELS]].to_numpy()


if __name__ == "__main__":
    for name, parameters in NAMES.items():
        case = CASES[name]
        with patch("sktime_glide.forecasting.pretraining.shipped_prior", tiny_prior):
            forecaster = case._replace(parameters=case.parameters | parameters).fitted()
        model = forecaster._model
        assert (model.predictor.lagged is not None) == (name == "trailing")
        # Whatever share the local network earned, it is to shape these forecasts.
        predictor = replace(model.predictor, local_share=1.0)
        log = model.log.select(slice(-LOGGED_ORIGINS, None))
        forecaster._model = replace(model, predictor=predictor, log=log).remembering(None)
        forecaster.save_safetensors(FOLDER / f"{name}-v2.safetensors")
        expected = forecasts(name, forecaster).round(5).tolist()
        (FOLDER / f"{name}-v2.json").write_text(json.dumps(expected) + "\n")
