"""An sktime transformer that fills gaps."""

from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_glide.forecasting import parameters
from sktime_glide.forecasting.glide import GLIDEForecaster
from sktime_glide.model.joint import MOST_ROWS
from sktime_glide.preprocessing.windows import order_statistics
from sktime_glide.transformations.base import TableTransformer
from sktime_glide.uncertainty.filling import completed


class GLIDEImputer(TableTransformer):
    """Fill gaps from both sides in time, and from the other series.

    Each series is regressed on its neighbours, with autoregressive errors and coefficients that
    follow the forecaster's changing dependence. Observed values and the index stay as they are; use
    :func:`to_grid` to add absent rows. Counts get whole numbers, and a series that has never been
    negative gets no negative value. A series with no values in these rows takes its median in
    ``fit`` or, failing that, the median of the others.

    ``transform`` reads the rows that it is given, and earlier ones from ``fit`` and ``update``. So
    in a forecasting pipeline it reads nothing after the cutoff. In a panel, every (instance,
    column) pair is a series of one table.

    Parameters
    ----------
    forecaster : GLIDEForecaster, optional
        Its ``sp`` and ``bounds`` apply. A copy, which is not trained, finds the seasonal periods
        and holds the rows.
    random_state : int, optional
        The seed of that copy.

    Examples
    --------
    >>> from sktime_glide import GLIDEImputer
    >>> from sktime_glide.datasets import make_switching
    >>> y = make_switching(n_timepoints=200, n_series=3, random_state=0)
    >>> y.iloc[50:60, 0] = None
    >>> int(GLIDEImputer().fit_transform(y).isna().sum(axis=None))
    0
    """

    _tags = {
        "skip-inverse-transform": True,
        "capability:random_state": True,
        "property:randomness": "derandomized",
    }

    def __init__(
        self, forecaster: GLIDEForecaster | None = None, random_state: int | None = None
    ) -> None:
        self.forecaster = forecaster
        self.random_state = random_state
        super().__init__()

    def _fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        given = GLIDEForecaster() if self.forecaster is None else self.forecaster
        if not isinstance(given, GLIDEForecaster):
            raise TypeError(f"forecaster must be a GLIDEForecaster or None; found {given!r}.")
        self.forecaster_ = GLIDEForecaster(
            fh=1, sp=given.sp, bounds=given.bounds, max_steps=0, random_state=self.random_state
        ).fit(X)
        return self

    def _update(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.forecaster_.update(X, update_params=False)
        return self

    def _transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        if not X.isna().any(axis=None):
            return X.copy()
        store = self.forecaster_._store.grown(X, None)[0]
        layout, held = store.layout, store.history
        rows = layout.read(X, "X", partial=True)
        first, stop = int(rows.row.min()), int(rows.row.max()) + 1
        earlier = held.values[max(first - MOST_ROWS - held.start, 0) : max(first - held.start, 0)]
        start = min(first, held.stop) - len(earlier) if len(earlier) else first
        table = rows.dense(start, stop, layout.n_instances)
        values = table.reshape(len(table), -1)
        values[: len(earlier)] = earlier
        if np.isnan(values).all():
            raise ValueError("X has no values to fill from, and no rows before it are held.")
        empty = np.isnan(values).all(axis=0)
        values[:, empty] = order_statistics(held.values[:, empty].T, (0.5,)).T
        dates = store.calendar.dates(start, stop)
        positions = np.arange(start, stop) + (0 if dates is None else dates.utc_offset_rows)
        bounds, periods = (
            parameters.bounds(self.forecaster_.bounds, layout),
            self.forecaster_._model.periods,
        )
        values[:] = completed(values.T.copy(), positions, periods, bounds).T
        fills = pd.DataFrame(table[rows.row - start, rows.instance], X.index, layout.columns)
        return X.fillna(fills[X.columns].astype(X.dtypes))

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return the settings that sktime's conformance checks use."""
        return [{}, {"forecaster": GLIDEForecaster(sp=2), "random_state": 0}]
