"""Which covariates are not known ahead, and what each model may see of them."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from sktime_glide._checks import listing
from sktime_glide.frames.covariates import as_names

_PARAMETER = "past_covariates"


def _declared(model: Any) -> list[Any]:
    """Return the columns that a model, or any part of it, lists as not known ahead."""
    settings = model.get_params().items()
    return [name for key, names in settings if key.endswith(_PARAMETER) for name in as_names(names)]


def past_only_columns(X: Any, named: Any, models: Iterable[Any]) -> list[Any]:
    """Return the columns of ``X`` that the caller or any model lists as not known ahead."""
    columns = [] if X is None else pd.DataFrame(X).columns.tolist()
    if unknown := [name for name in as_names(named) if name not in columns]:
        raise ValueError(f"past_covariates must name columns of X; found {listing(unknown)}.")
    listed = as_names(named) + [name for model in models for name in _declared(model)]
    return [name for name in columns if name in listed]


def usable_covariates(
    model: Any, X: pd.DataFrame | None, past_only: list[Any]
) -> tuple[Any, pd.DataFrame | None]:
    """Return a new copy of the model, and the columns that it can use without a leak.

    A model with a ``past_covariates`` parameter is told of every such column. Any other would
    learn from values that it lacks when it forecasts, so it keeps only those that it lists.
    """
    model = model.clone()
    if X is None or not model.get_tag("capability:exogenous"):
        return model, None
    declared = _declared(model)
    if untold := [name for name in past_only if name not in declared]:
        if _PARAMETER in model.get_params(deep=False):
            return model.set_params(**{_PARAMETER: declared + untold}), X
        X = X.drop(columns=untold)
    return model, X if X.shape[1] else None
