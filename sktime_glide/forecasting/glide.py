"""The GLIDE forecaster."""

from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_glide._checks import RandomState
from sktime_glide.explanation import contributions, findings, graphs
from sktime_glide.forecasting import joint, parameters, partners, pretraining, rolling, saving
from sktime_glide.forecasting.adapter import GridForecaster, reads_only
from sktime_glide.forecasting.isolation import all_or_nothing, snapshot
from sktime_glide.forecasting.summary import Summary, summarise
from sktime_glide.frames import naming
from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.frames.covariates import as_names
from sktime_glide.frames.labelled import LabelledRows
from sktime_glide.frames.layout import Layout, Positions
from sktime_glide.model.blend import weights_by_name
from sktime_glide.model.fitted import FittedModel
from sktime_glide.storage import files
from sktime_glide.training import blending, updating
from sktime_glide.uncertainty import moments


class GLIDEForecaster(GridForecaster):
    """Forecast many related series with a graph network that follows changing relationships.

    One pretrained network forecasts each series from its own past, its seasons, the calendar and
    its covariates, and passes what it finds along a static and a dynamic graph. ``fit`` trains it
    further on your rows, as far as held-out rows show that this helps. Gaps, bad readings and late
    starts need no preparation. In a panel or hierarchy, every (instance, column) pair is a node of
    one graph.

    ``fit``, ``update``, ``pretrain``, ``predict`` and the other methods of every sktime forecaster
    are inherited. ``update(update_params=False)`` only takes in new rows. ``update_params=True``
    also trains briefly from the current weights, once enough rows have come to judge that. Values
    that overlap held ones replace them, a NaN erases nothing, and the cutoff never moves back. New
    columns and instances join the model.

    Parameters
    ----------
    fh : int, list of int or ForecastingHorizon, optional
        The horizon, if none is passed to ``fit``. The network trains on steps up to the farthest:
        12 if there is none, and at most 336 or half the rows. Later steps can still be forecast.
    window_length : int, optional
        Rows that the paper's parts read: its network (``use_candidates=False``), and the
        "gradient" and "raw" graphs. By default 32, or a quarter of the rows if fewer.
    sp : float or list of float, optional
        One or two seasonal periods; 1 for none. By default they come from the calendar and the
        data.
    static_graph : {"knn", "correlation", "glasso", "random", None} or pd.DataFrame, default="knn"
        The fixed graph. A frame has targets in its rows and sources in its columns, labelled by
        series; each of its rows is scaled to an absolute sum of one. Or give a table of edges,
        with the columns ``source``, ``target`` and optionally ``weight``, or a networkx graph.
    n_neighbors : int, default=8
        Neighbours of each series in the "knn" and "random" static graphs.
    dynamic_graph : {"lagged", "gradient", "raw", "random", None}, default="lagged"
        "lagged" estimates who leads whom, and follows new rows. "gradient" and "raw" are the
        paper's Eq. 3 and Eq. 2.
    path_order : int, default=2
        The longest path along which the GLIDE layer passes features.
    hidden_size : int, default=64
        Features of each series with ``use_candidates=False``. The pretrained network's are fixed.
    use_candidates : bool, default=True
        Use the pretrained network and its candidate forecasts. False trains the paper's network
        from scratch, on the window alone.
    past_covariates : list of column names, optional
        Columns of ``X`` that are not known ahead. Their future values are never read. The
        columns of :class:`TCVTransformer` need not be listed.
    max_steps : int, optional
        The most optimiser steps in ``fit``, ``update`` and ``pretrain``; 0 uses the pretrained
        network as it is. By default they grow with the table, and there are none where too few
        rows can be held out to judge them.
    batch_size : int, optional
        Forecast origins in a step. By default, enough for a few hundred forecasts.
    learning_rate : float, default=0.003
        The peak rate of training in ``fit``. ``update`` and ``pretrain`` take a share of it.
    validation_fraction : float, default=0.1
        The newest share of rows, up to 4,000, that decides when to stop. Training then goes on with
        those rows included.
    device : str, default="auto"
        "cpu", "cuda" or "cuda:N"; "auto" is the CPU.
    random_state : int, optional
        Seed. On a CPU, it gives identical forecasts.
    verbose : bool, default=False
        Show a progress bar.
    bounds : (low, high) or dict of them by column, optional
        Limits of every forecast, quantile and sample; None in a pair is no limit. Without them, a
        series that has never been below zero gets no negative forecast.
    holidays : str, list, DataFrame, dict or object of the holidays package, optional
        A country such as ``"DE"``, a subdivision such as ``"DE-BY"``, a market such as ``"NYSE"``,
        dates, Prophet's table of events, a list of any of those, or a dict of them by series or
        instance. Each holiday's effect, and that of the days around it, is learned.
    blend : str, path, sktime forecaster or list of them, optional
        Partners whose forecasts are mixed with this model's: "chronos-2", any other Chronos
        model's name or folder, or a forecaster, which is fitted anew at every cutoff. The weights,
        ``blend_weights_``, start even and follow the errors on rows that none was fitted on.
    n_jobs : int, default=1
        Threads that share the series of a wide table; -1 for every core. The numbers are the same.

    Examples
    --------
    >>> from sktime_glide import GLIDEForecaster
    >>> from sktime_glide.datasets import make_switching
    >>> y = make_switching(n_timepoints=200, n_series=3, random_state=0)
    >>> forecaster = GLIDEForecaster(fh=list(range(1, 13)), random_state=0).fit(y)
    >>> forecaster.predict().shape
    (12, 3)
    >>> forecaster.predict_interval(coverage=0.8).shape
    (12, 6)
    """

    _tags = {
        "category": ["deep_learning"],
        "capability:exogenous": True,
        "capability:pred_int": True,
        "capability:pred_int:insample": True,
        "capability:pretrain": True,
        "capability:random_state": True,
        "property:randomness": "derandomized",
    }

    def __init__(
        self,
        fh: Any = None,
        window_length: int | None = None,
        sp: int | list[int] | None = None,
        static_graph: str | pd.DataFrame | None = "knn",
        n_neighbors: int = 8,
        dynamic_graph: str | None = "lagged",
        path_order: int = 2,
        hidden_size: int = 64,
        use_candidates: bool = True,
        past_covariates: list[Any] | None = None,
        max_steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float = 0.003,
        validation_fraction: float = 0.1,
        device: str = "auto",
        random_state: int | None = None,
        verbose: bool = False,
        bounds: Any = None,
        holidays: Any = None,
        blend: Any = None,
        n_jobs: int = 1,
    ) -> None:
        self.fh = fh
        self.window_length = window_length
        self.sp = sp
        self.static_graph = static_graph
        self.n_neighbors = n_neighbors
        self.dynamic_graph = dynamic_graph
        self.path_order = path_order
        self.hidden_size = hidden_size
        self.use_candidates = use_candidates
        self.past_covariates = past_covariates
        self.max_steps = max_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.device = device
        self.random_state = random_state
        self.verbose = verbose
        self.bounds = bounds
        self.holidays = naming.frozen(holidays)
        self.blend = blend
        self.n_jobs = n_jobs
        super().__init__()

    def _past_only(self, columns: pd.Index) -> list[Any]:
        return as_names(self.past_covariates)

    def _holidays(self) -> Any:
        return self.holidays

    def _check_names(self, layout: Layout) -> None:
        parameters.check_names(self.get_params(deep=False), layout)

    def _train(self, store: LabelledRows, horizon: int) -> None:
        given = self.get_params(deep=False)
        settings = parameters.model_settings(given, store, horizon)
        options = parameters.training_options(given, parameters.resolve_device(self.device))
        others = partners.bind(given, store, settings.seed)
        model = pretraining.fit(self._pretrained, store, settings, options)
        self._model = blending.start(model, others, store.history, store.calendar)
        self._horizon = self._model.predictor.config.horizon

    def _pretrain_frames(self, y: pd.DataFrame, X: pd.DataFrame | None, fh: Any) -> Any:
        return pretraining.pretrain(self._pretrained, self.get_params(deep=False), y, fh)

    def _retrain(self, store: LabelledRows, new_rows: int) -> None:
        options = parameters.training_options(
            self.get_params(deep=False), self._model.predictor.device
        )
        self._model = updating.refine(self._model, store.history, store.calendar, options)

    def _regroup(self, store: LabelledRows, positions: Positions) -> None:
        parameters.check_size(self.get_params(deep=False), len(positions.series))
        if updating.can_regroup(self._model, len(positions.series)):
            bounds = parameters.bounds(self.bounds, store.layout)
            model = updating.regroup(self._model, positions.series, bounds)
            self._model = partners.rebound(model, self.get_params(deep=False), store)
        else:
            super()._regroup(store, positions)

    def _admit(self, store: LabelledRows, positions: Positions | None) -> None:
        super()._admit(store, positions)
        self._model = blending.follow(self._model, store.history, store.calendar)

    @property
    def blend_weights_(self) -> pd.DataFrame:
        """Each series' weights at the cutoff: a column "glide", and one for each partner."""
        model, store = self._fitted(), self._store
        with model.reading(store.history, store.calendar) as source:
            return pd.DataFrame(weights_by_name(model, source), store.layout.series)

    def _context(self) -> int:
        return self._model.context

    def _earliest(self, history: RowBuffer) -> int:
        # A model that was trained after the older rows were dropped has never had them.
        has_all = history.start <= self._model.predictor.config.fit_start
        return history.start if has_all else super()._earliest(history)

    def _quantiles(
        self, history: RowBuffer, origins: np.ndarray, steps: int, alpha: Any
    ) -> np.ndarray:
        calibrated = any(level != 0.5 for level in alpha)
        return joint.summarised(
            self, history, origins, steps, lambda found: found.at_levels(alpha), calibrated
        )

    def _variances(self, history: RowBuffer, origins: np.ndarray, steps: int) -> np.ndarray:
        return joint.summarised(self, history, origins, steps, moments.variances)

    def _covariance_frame(self, fh: Any, X: pd.DataFrame | None) -> pd.DataFrame:
        return joint.between_steps(self, fh, X)

    def _distribution(self, fh: Any, X: pd.DataFrame | None, marginal: bool) -> Any:
        return joint.distribution(self, fh, X, marginal)

    def _with_covariates(self, X: pd.DataFrame | None, rows: np.ndarray) -> RowBuffer:
        return super()._with_covariates(X, joint.with_given_rows(self, rows))

    def _hold(self, store: LabelledRows) -> None:
        joint.refuse_if_given(self, "take in rows, lose them or roll its cutoff")
        self._model = self._model.aware_of(store.history)
        super()._hold(store)

    def _fitted(self) -> FittedModel:
        self.check_is_fitted()
        return self._model

    def _fitted_html(self) -> str:
        return self.summary().to_html()

    def _span(self, start: Any, end: Any) -> np.ndarray:
        """Return the rows of the cutoffs at which graphs are asked for."""
        layout, history = self._store.layout, self._store.history
        last = history.stop - 1 if end is None else layout.grid.row(end, "end")
        first = last if start is None else layout.grid.row(start, "start")
        if not first <= last < history.stop:
            raise ValueError(f"start and end must be in order, and end by {self._store.cutoff[0]}.")
        self._check_reach(history, first + 1 if history.trimmed else first)
        return np.arange(first, last + 1)

    @property
    def horizon_(self) -> int:
        """The steps that the network was trained for."""
        return self._fitted().predictor.config.horizon

    @property
    def sp_(self) -> list[int]:
        """The table's seasonal periods now in use, in whole rows, the shortest first."""
        return findings.periods(self._fitted(), self._store)

    @property
    def series_periods_(self) -> pd.DataFrame:
        """Each series' ``short`` and ``long`` period, in rows; NaN where it has none.

        They are the table's, unless the series shows a stronger period of its own.
        """
        return findings.own_periods(self._fitted(), self._store)

    @property
    def history_length_(self) -> int:
        """The most rows of ``y`` and ``X`` that the model holds, in memory and when saved."""
        self.check_is_fitted()
        return self._capacity

    @property
    def follows_switches_(self) -> bool:
        """Whether the lagged graph is estimated anew at every cutoff, as it is where that helped.

        Otherwise it follows new rows more slowly, from a long window.
        """
        return self._fitted().predictor.lagged is not None

    @property
    def static_graph_(self) -> pd.DataFrame | None:
        """The static graph, or None. An edge runs from its column to its row.

        In the default graph, a weight is the correlation of the two series' surprises, summed over
        three rows, less what chance could give it.
        """
        return graphs.static_graph(self._fitted(), self._store)

    @property
    def path_coefficients_(self) -> pd.DataFrame:
        """Each branch's coefficient for each path order (Figure 2); NaN where it has no graph."""
        return graphs.path_coefficients(self._fitted().predictor)

    @property
    def training_history_(self) -> pd.DataFrame:
        """The losses of ``fit`` by step, with no rows if nothing was trained.

        Step 0 has only a validation loss. Validation ends where its rows join the training.
        """
        return findings.training_history(self._fitted())

    def get_dynamic_graph(
        self, start: Any = None, end: Any = None, lag: int | None = None
    ) -> pd.DataFrame:
        """Return the dynamic graph at the cutoff, or at each time of a span.

        An edge runs from its column (source) to its row (target). In the lagged graph, it is the
        weight of the source's earlier surprise in the target's next one, both in deviations. So a
        sole leader's weight is its correlation, and noise has no edge. Where the model follows
        switches, it relates standardised values less their season, or their changes if they drift.

        Parameters
        ----------
        start, end : time, optional
            The first and last cutoff. With ``start`` alone the span ends at the model's cutoff;
            with ``end`` alone the result is the one graph at that time.
        lag : int, optional
            Show only the edges of this lag. By default, each pair shows its strongest.

        Returns
        -------
        pd.DataFrame
            One graph or, with ``start``, graphs stacked by time: ``graphs.loc[time]`` is one.
        """
        model, rows = self._fitted(), self._span(start, end)
        weights, layout = graphs.dynamic_graphs(model, self._store, rows, lag), self._store.layout
        return layout.graph(weights[0]) if start is None else layout.graphs(weights, rows)

    def get_edges(self) -> pd.DataFrame:
        """List the edges of both graphs at the cutoff, the strongest first.

        Unlike the graphs as matrices, this stays small for any number of series.

        Returns
        -------
        pd.DataFrame
            Columns ``graph`` ("static" or "dynamic"), ``target``, ``source``, ``lag`` and
            ``weight``. A series' edges to itself are left out. In a panel, each part of a
            series' name also has a column, such as ``target_shop`` and ``source_shop``.
        """
        return graphs.edge_table(self._fitted(), self._store)

    @reads_only
    def explain(self, fh: Any = None, X: Any = None) -> pd.DataFrame:
        """Split each forecast into contributions that add up to it.

        A contribution is what the model's forecast loses when one cause is taken away: a covariate
        known ahead takes its usual value, the days become ordinary ones, or another series or a
        past-only covariate passes nothing along the graphs. The season is the periodic part of
        the forecast without all of those, and the level and trend are the rest.

        Parameters
        ----------
        fh, X
            As in ``predict``.

        Returns
        -------
        pd.DataFrame
            Columns ``time``, ``series``, ``source``, ``kind`` and ``contribution``, in the data's
            units. In a panel, each part of a series' name also has a column, such as ``shop``
            and ``source_shop``. ``source`` is "level and trend", "season", a holiday's name,
            "calendar" for the calendar's other effects, a column of ``X`` or another series.
            ``kind`` is "level", "season", "calendar", "covariate" or "series", and tells equal
            names apart. In a blend, each "partner" adds how far it moves this model's forecast.
            With over 32 series, each lists only the six others with the strongest
            paths to it.
        """
        fh, X = self._request(fh, X)
        joint.refuse_if_given(self, "be explained")
        rows = self._store.rows(fh)
        history = self._with_covariates(X, rows)
        forecasts = self._finite(self._at_rows(history, rows, self._forecast))
        return contributions.explain(self._model, self._store, history, rows, forecasts)

    @reads_only
    def summary(self) -> Summary:
        """Say what the model found, how it has scored, and whether it is time to refit.

        Returns
        -------
        Summary
            Prints as a short report, and holds each of its tables as an attribute.
        """
        return summarise(self._fitted(), self._store)

    @reads_only
    def predict_mean(self, fh: Any = None, X: Any = None) -> Any:
        """Forecast the mean of each step's distribution, shaped as ``predict``.

        ``predict`` gives the median. Unlike medians, means add up over series and steps. For slow
        items and other skewed series they are higher, and not whole numbers.

        Parameters
        ----------
        fh, X
            As in ``predict``.
        """
        return joint.means(self, *self._request(fh, X))

    @reads_only
    def predict_samples(
        self, fh: Any = None, X: Any = None, n_samples: int = 200, random_state: RandomState = None
    ) -> Any:
        """Draw paths of all series together, with the dependence of the forecast errors.

        Each value has the distribution that ``predict_quantiles`` describes. So it keeps within
        ``bounds``, and is a whole number for counts. A sum, a maximum or a hierarchy's total is a
        ``groupby`` on the result.

        Parameters
        ----------
        fh, X
            As in ``predict``, for times after the cutoff.
        n_samples : int, default=200
            The number of paths.
        random_state : int or NumPy Generator, optional
            Seed; by default the forecaster's ``random_state``.

        Returns
        -------
        pd.DataFrame
            The columns of ``y``, and rows ``(sample, *index of y)``. A Series if ``y`` was one.
        """
        return joint.samples(self, *self._request(fh, X), n_samples, random_state)

    @reads_only
    def predict_cov(self, fh: Any = None, X: Any = None) -> pd.DataFrame:
        """Forecast the covariance between the series at each step.

        It is that of the paths of ``predict_samples``, worked out without sampling, and positive
        definite unless a series has no variance. Its diagonal is ``predict_var``, except for a
        series that is nearly all noise, as returns are, in a model without ``X``. That takes the
        exponentially weighted variance of its values, which counts jumps too rare for quantiles.

        Parameters
        ----------
        fh, X
            As in ``predict``, for times after the cutoff.

        Returns
        -------
        pd.DataFrame
            Rows ``(time, series)`` and a column for each series: ``cov.loc[time]`` is one matrix.
            In a panel, a series is labelled by its instance and column.
        """
        return joint.between_series(self, *self._request(fh, X))

    def given(self, values: Any) -> Self:
        """Return a forecaster that knows future values of some series; this one is unchanged.

        Its forecasts repeat those values, and move and narrow the others as far as their errors
        are related. That is what knowing the values tells, not what setting them would cause. It
        can be pickled and given more, but refuses ``update``, ``predict_rolling``, ``explain``
        and ``save_safetensors``.

        Parameters
        ----------
        values : pd.DataFrame or pd.Series
            Shaped as ``y``, up to 1,000 steps after the cutoff, with NaN where unknown. Any rows
            and columns may be left out.
        """
        return joint.given(self, values)

    @reads_only
    def get_dependence_graph(self, start: Any = None, end: Any = None) -> pd.DataFrame:
        """Return the correlations of the next step's errors, at the cutoff or through time.

        This is the graph that ``predict_samples`` and ``predict_cov`` follow. Its edges have no
        direction or lag, and relate the errors' normal scores.

        Parameters
        ----------
        start, end : time, optional
            The first and last cutoff. With ``start`` alone the span ends at the model's cutoff;
            with ``end`` alone the result is the one graph at that time.

        Returns
        -------
        pd.DataFrame
            One graph or, with ``start``, graphs stacked by time: ``graphs.loc[time]`` is one.
        """
        return joint.graphs(self, start, end)

    @reads_only
    def get_anomalies(
        self, start: Any = None, end: Any = None, alpha: float = 0.001
    ) -> pd.DataFrame:
        """List the held values that neither their own past nor the other series explain.

        It finds spikes, frozen, dead and drifting sensors, and series that leave their neighbours.
        What ``X`` explains linearly, and a move that most related series share, are not listed.

        Parameters
        ----------
        start, end : time, optional
            The first and last row to judge, as in ``y.loc``; by default all that are held. Later
            rows are not read. With 200 rows before ``start``, p-values are calibrated on those.
        alpha : float, default=0.001
            About this share of clean values is listed.

        Returns
        -------
        pd.DataFrame
            Columns ``time``, ``series``, ``value``, ``expected`` and ``p_value``, in order of
            time. A panel also has a column for each index level.
        """
        return joint.anomalies(self, start, end, alpha)

    @reads_only
    def predict_rolling(
        self, y: Any, cutoffs: Any = None, fh: Any = None, X: Any = None, alpha: Any = None
    ) -> pd.DataFrame:
        """Forecast from many cutoffs at once, without training and without changing the model.

        Each forecast reads the rows up to its cutoff, as ``update(update_params=False)`` and
        ``predict`` would. Cutoffs inside the training rows are in-sample for the weights.

        Parameters
        ----------
        y : pd.DataFrame or pd.Series
            Rows that follow, or overlap, those that the model holds. They may bring new series.
        cutoffs : array-like of times, optional
            By default, every time of ``y`` for which ``X``, if it is needed, covers the horizon.
        fh : int or list of int, optional
            Steps ahead; by default the model's horizon.
        X : pd.DataFrame, optional
            Covariates for the rows of ``y`` and for every step ahead.
        alpha : float or list of float, optional
            Quantile levels to add, as columns named like ``"q0.1"``.

        Returns
        -------
        pd.DataFrame
            Columns ``cutoff``, ``time``, ``step``, ``series``, ``actual`` and ``forecast``.
            ``actual`` is NaN where it is not known. In a panel, ``series`` is text, and each
            of its parts also has a column: the index levels by name, and ``column``.
        """
        return rolling.predict_rolling(self, y, cutoffs, fh, X, alpha)

    @all_or_nothing
    def erase(self, cells: Any) -> Self:
        """Turn held values into gaps, without training. A NaN in ``update`` erases nothing.

        Parameters
        ----------
        cells : pd.DataFrame or pd.Series of bool
            True where a value is to be erased, labelled as ``y`` is. Any of its rows and columns
            may be left out.
        """
        self.check_is_fitted()
        self._hold(self._store.erased(self._as_frame(cells, "y", follows=False)))
        return self

    @all_or_nothing
    def drop(self, series: Any) -> Self:
        """Retire series: forget their rows and edges, and forecast them no more.

        One that comes again in ``update`` joins as new.

        Parameters
        ----------
        series : label or list of labels
            Columns of ``y``. In a panel: instances, their outer levels (a whole region, say), or
            columns.
        """
        self.check_is_fitted()
        names = [series] if isinstance(series, tuple) else as_names(series)
        store, positions = self._store.without(names)
        self._admit(store, positions if names else None)
        self._hold(store)
        return self

    def save_safetensors(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to one file, atomically, in a format that runs no code."""
        self.check_is_fitted()
        joint.refuse_if_given(self, "be saved in this format")
        partners.refuse_unnamed(self.blend)
        files.write(saving.to_state(snapshot(self)), path)

    @classmethod
    def load_safetensors(cls, path: str | PathLike[str]) -> Self:
        """Open a file that :meth:`save_safetensors` wrote."""
        return saving.restore(cls.__new__(cls), files.read(path))

    def __getstate__(self) -> dict[str, Any]:
        view = snapshot(self)
        return saving.to_state(view) | {"remembered": view._other_attributes(saving.ATTRIBUTES)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(saving.restore(self, state)).update(state["remembered"])

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return the settings that sktime's conformance checks use."""
        return [
            {"max_steps": 0},
            {"max_steps": 2, "static_graph": "correlation", "dynamic_graph": "gradient", "sp": 2},
        ]
