"""Labelled views into a fitted GLIDE model."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from sktime_glide._checks import check_integer
from sktime_glide.frames.labelled import LabelledRows
from sktime_glide.training.model import Model


class Inspection:
    """The fitted attributes of :class:`GLIDEForecaster`."""

    _model: Model
    _store: LabelledRows
    _capacity: int
    check_is_fitted: Any
    _check_reach: Any

    def _fitted(self) -> Model:
        self.check_is_fitted()
        return self._model

    @property
    def horizon_(self) -> int:
        """The steps that the network was trained to give at once."""
        return self._fitted().plan.horizon

    @property
    def sp_(self) -> list[int]:
        """The seasonal periods in use."""
        return list(self._fitted().plan.periods)

    @property
    def history_length_(self) -> int:
        """The most rows of ``y`` and ``X`` that the model holds, in memory and when saved."""
        self._fitted()
        return self._capacity

    @property
    def follows_switches_(self) -> bool:
        """Whether the lagged graph is estimated anew at each cutoff, as it is where that helped."""
        return bool(self._fitted().plan.local_lags)

    @property
    def static_graph_(self) -> pd.DataFrame | None:
        """The static graph in use, or None. An edge runs from its column to its row."""
        core = self._fitted().core
        weights = core.static.double().cpu().numpy()
        return self._store.layout.graph(weights) if core.plan.static else None

    @property
    def path_coefficients_(self) -> pd.DataFrame:
        """Each branch's coefficient for each path order (Figure 2); NaN where it has no graph."""
        core = self._fitted().core
        values = core.network.glide.coefficients.detach().double().cpu().numpy().T
        values[1:, [not core.plan.static, not core.plan.dynamic]] = np.nan
        return pd.DataFrame(values, columns=["static", "dynamic"]).rename_axis("order")

    @property
    def training_history_(self) -> pd.DataFrame:
        """The losses of ``fit`` by step; validation ends where its rows join the training."""
        return pd.DataFrame(self._fitted().records).set_index("step")

    def get_dynamic_graph(self, start: Any = None, end: Any = None, lag: int = 1) -> pd.DataFrame:
        """Return the dynamic graph at the cutoff, or at each time of a span.

        An edge runs from its column (source) to its row (target). In the lagged graph it is the
        weight of the source, ``lag`` rows earlier, in the target's next value; both are
        standardised, less their seasonal mean, and taken as changes if they drift.

        Parameters
        ----------
        start, end : time, optional
            The first and last cutoff. With ``start`` alone the span ends at the model's cutoff;
            with ``end`` alone the result is the one graph at that time.
        lag : int, default=1
            Which lag of the lagged graph.

        Returns
        -------
        pd.DataFrame
            One graph or, with ``start``, graphs stacked by time: ``graphs.loc[time]`` is one.
        """
        model, layout, history = self._fitted(), self._store.layout, self._store.history
        if model.plan.dynamic is None:
            raise ValueError("This model has no dynamic graph: it has dynamic_graph=None.")
        check_integer("lag", lag, 1)
        last = history.stop - 1 if end is None else layout.grid.row(end, "end")
        first = last if start is None else layout.grid.row(start, "start")
        if not first <= last < history.stop:
            raise ValueError(f"start and end must be in order, and end by {self._store.cutoff[0]}.")
        self._check_reach(history, first + 1 if history.trimmed else first)
        rows, n, core = np.arange(first, last + 1), model.plan.n_series, model.core
        windows, graphs = model.windows(history, first + 1), []
        with torch.no_grad():
            for chunk in windows.chunks(torch.as_tensor(rows + 1, device=windows.device)):
                every_lag = core.dynamic_by_lag(windows.batch(chunk))
                one = every_lag[..., (lag - 1) * n : lag * n]
                graphs.append(one if one.numel() else torch.zeros_like(every_lag[..., :n]))
        weights = torch.cat(graphs).double().cpu().numpy()
        return layout.graph(weights[0]) if start is None else layout.graphs(weights, rows)
