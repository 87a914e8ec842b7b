"""The ``blend`` parameter: sktime forecasters and Chronos models, as functions of the held rows."""

import os
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster

from sktime_glide.forecasting.chronos import CHRONOS_NAME, Chronos, hub_name
from sktime_glide.forecasting.foreign import contained, require
from sktime_glide.frames import CovariateCoder, Layout
from sktime_glide.frames.buffer import RowBuffer, padded
from sktime_glide.frames.index import product
from sktime_glide.frames.labelled import MIN_ROWS, LabelledRows
from sktime_glide.model.blend import Partner, PartnerError
from sktime_glide.model.fitted import FittedModel
from sktime_glide.optimisation.runtime import released
from sktime_glide.prior.levels import LEVELS


def bind(given: dict[str, Any], store: LabelledRows, seed: int) -> dict[str, Partner]:
    """Check ``blend`` among the given parameters, and return the partners by name."""
    partners: dict[str, Partner] = {}
    for one in listed(given["blend"]):
        named = isinstance(one, str | os.PathLike)
        name = os.fspath(one) if named else type(one).__name__
        name += f" {len(partners) + 1}" * (name in partners)
        forecaster = _chronos(os.fspath(one), given["device"]) if named else _seeded(one, seed)
        partners[name] = Refitted(name, forecaster, store.layout, store.coder)
    return partners


def listed(blend: Any) -> list[Any]:
    """Return no, one or several partners as a list."""
    return [] if blend is None else list(blend) if isinstance(blend, list | tuple) else [blend]


def refuse_unnamed(blend: Any) -> None:
    """Refuse the partners that a file without code cannot hold."""
    if held := [type(one).__name__ for one in listed(blend) if isinstance(one, BaseForecaster)]:
        raise TypeError(
            f"A safetensors file names Chronos partners, but cannot hold {', '.join(held)} in "
            "blend, since it runs no code. Save with pickle or save(), or fit without that partner."
        )


def rebound(model: FittedModel, given: dict[str, Any], store: LabelledRows) -> FittedModel:
    """Give a model its partners again, after loading or for other series."""
    if model.blend is None:
        return model
    partners = list(bind(given, store, model.predictor.config.seed).values())
    return replace(model, blend=replace(model.blend, _partners=partners))


def _chronos(name: str, device: Any) -> Chronos:
    is_on_hub = re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) or CHRONOS_NAME.fullmatch(name)
    if not is_on_hub and not os.path.isdir(name):
        raise _not_a_partner(name)
    require("chronos", f"blend={name!r}")
    return Chronos(name if os.path.isdir(name) else hub_name(name), device=device)


def _seeded(forecaster: Any, seed: int) -> BaseForecaster:
    """Return a clone in which every seed that was left open is ours."""
    if not isinstance(forecaster, BaseForecaster):
        raise _not_a_partner(forecaster)
    unset = [key for key, value in forecaster.get_params().items() if value is None]
    seeds = {key: seed for key in unset if key.endswith("random_state")}
    return forecaster.clone().set_params(**seeds)


def _not_a_partner(found: Any) -> ValueError:
    return ValueError(
        'blend must be "chronos-2", another Chronos model\'s name or existing folder, an '
        f"instance of an sktime forecaster, or a list of those; found {found!r}."
    )


@dataclass(frozen=True)
class Refitted:
    """A partner that is fitted anew for each forecast: several ignore the rows of ``update``."""

    name: str
    forecaster: BaseForecaster
    layout: Layout
    coder: CovariateCoder | None

    def __call__(self, rows: RowBuffer, steps: int) -> np.ndarray:
        """Return (series, step, level), with NaN for a series of too few values."""
        layout, length = self.layout, len(rows.values)
        enough = np.count_nonzero(~np.isnan(rows.values), axis=0) >= MIN_ROWS
        if not enough.any():
            return np.full((len(enough), steps, 1), np.nan)
        shown, forecaster = enough.reshape(layout.n_instances, -1), self.forecaster.clone()
        instances, columns = shown.any(1), shown.any(0)
        times = _regular(layout.grid.times(np.arange(rows.start, rows.stop + steps)), rows.start)
        values = rows.values.reshape(length, *shown.shape)[..., columns]
        values = values if forecaster.get_tag("capability:missing_values") else _bridged(values)
        # sktime cannot label the quantiles of columns that have several levels.
        header = layout.columns if layout.columns.nlevels == 1 else pd.RangeIndex(len(columns))
        y = self._frame(values, times[:length], header[columns], instances)
        X = X_ahead = None
        if names := self._covariates_read(forecaster, rows):
            read = padded(rows.covariates, length + steps)
            read[length:, :, ~self.coder.known] = np.nan  # type: ignore[union-attr]
            read, labels = read[..., list(names)], list(names.values())
            read = read if _is_ours(forecaster) else _bridged(read)  # sktime's tag is about y
            X = self._frame(read[:length], times[:length], labels, instances)
            X_ahead = self._frame(read[length:], times[length:], labels, instances)
        try:
            with contained(), released():
                forecaster.fit(y, X, fh=list(range(1, steps + 1)))
                if forecaster.get_tag("capability:pred_int"):
                    found = forecaster.predict_quantiles(X=X_ahead, alpha=list(LEVELS))
                    header = pd.MultiIndex.from_product([header, LEVELS])
                else:
                    found = forecaster.predict(X=X_ahead)
            found = found.reindex(self._index(times[length:]), columns=header).to_numpy(float)
            if not np.isfinite(found).any():
                raise ValueError("it gave no finite value for the times and columns asked")
        except Exception as error:
            raise PartnerError(
                f"The partner {self.name} cannot forecast from the {length} rows up to "
                f"{layout.grid.times(np.array([rows.stop - 1]))[0]} ({type(error).__name__}: "
                f"{error}). Change its settings, or take it out of blend."
            ) from error
        found = found.reshape(len(shown), steps, len(columns), -1).swapaxes(1, 2)
        found = found.reshape(len(enough), steps, -1)
        return np.sort(np.where(np.isfinite(found) & enough[:, None, None], found, np.nan))

    def _covariates_read(self, forecaster: BaseForecaster, rows: RowBuffer) -> dict[int, Any]:
        """Name the coded columns that it gets. Past-only ones need it to be told which they are."""
        if (coder := self.coder) is None or not forecaster.get_tag("capability:exogenous"):
            return {}
        names, told = {}, _is_ours(forecaster)
        for k in np.flatnonzero((rows.moved() | ~coder.static) & (coder.known | told)).tolist():
            column = coder.source[k]
            label, levels = coder.columns[column], coder.categories[column]
            category = k - coder.source.searchsorted(column)
            names[k] = label if levels is None or coder.static[k] else f"{label}={levels[category]}"
        if told and (unknown := [name for k, name in names.items() if not coder.known[k]]):
            forecaster.set_params(past_covariates=unknown)
        return names

    def _index(self, times: pd.Index) -> pd.Index:
        return times if self.layout.instances is None else product(self.layout.instances, times)

    def _frame(
        self, values: np.ndarray, times: pd.Index, columns: Any, instances: np.ndarray
    ) -> pd.DataFrame:
        """Label (time, instance, column) values, and keep the marked instances."""
        table = values.swapaxes(0, 1).reshape(-1, len(columns))
        frame = pd.DataFrame(table, self._index(times), columns)
        return frame if instances.all() else frame[instances.repeat(len(times))]


def _is_ours(forecaster: BaseForecaster) -> bool:
    """Tell the forecasters that take covariates with gaps, and those not known ahead."""
    return "past_covariates" in forecaster.get_params(deep=False)


def _bridged(values: np.ndarray) -> np.ndarray:
    """Bridge the gaps of (time, ...) values by lines."""
    table = pd.DataFrame(values.reshape(len(values), -1))
    return table.interpolate(limit_direction="both").fillna(0).to_numpy().reshape(values.shape)


def _regular(times: pd.Index, first: int) -> pd.Index:
    """Return the times or, where sktime could not step through them, the rows' numbers."""
    if isinstance(times, pd.DatetimeIndex):
        steady = times.freq is not None
    else:
        steady = bool((times[:-1] + 1 == times[1:]).all())
    return times if steady else pd.RangeIndex(first, first + len(times), name=times.name)
