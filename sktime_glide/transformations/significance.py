"""Do the correlations change: whether, when, between which series, and by how much."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from sktime_glide._checks import check_integer, resolve_seed
from sktime_glide.frames import Layout, read_frame
from sktime_glide.graphs.blocks import BlockGraphs, block_graphs
from sktime_glide.graphs.changepoints import exact_rows, find_changes
from sktime_glide.graphs.null import exchangeable_rows, shuffles
from sktime_glide.graphs.scan import Scan, scan
from sktime_glide.graphs.similarity import Similarity, similarity_matrix
from sktime_glide.graphs.volatility import graph_distance, shares, squared_changes
from sktime_glide.graphs.whitening import ORDER, Innovations, whiten
from sktime_glide.transformations.measures import check_rows, check_windows, has_pairs

ALARM_LEVEL = 0.05  # changes are dated only where the test over all scales rejects at this level
_USUAL_WINDOW = 24
_SHORTEST_WINDOW = 8
_FEWEST_WINDOWS = 10
_BAND_CHANGES = 400  # shuffled changes that are enough for a band and a ratio
_BAND_CELLS = 10**9  # multiplications to spend on them
_BAND = (0.025, 0.975)
_FEWEST_SHUFFLES = 2
_TIE = 1e-12  # statistics this close are equal but for rounding
_WINDOWS_PER_GRAPH = 4  # where switches have no dates, a graph is taken to last so many windows
_LARGEST_MOVE = 6  # in local mean absolute values; a wilder one would settle a correlation alone


@dataclass(frozen=True)
class TCVTestResult:
    """What :func:`tcv_test` found.

    Attributes
    ----------
    p_value : float
        The chance of this much evidence of change under a fixed graph.
    change_points : pd.Index
        The time of the first row after each change; at most the 200 clearest. They come from the
        search over all scales whatever the window, and there are none unless its p-value is at
        most 0.05. A drift shows as steps. Switches too brief to date are left out.
    pairs : pd.DataFrame
        A row for each pair that took part in each change, in order of time and then of size:
        ``time``, ``target``, ``source``, and the correlation ``before`` and ``after``. With a lag,
        the source leads.
    correlations : pd.DataFrame
        Those pairs' correlations from each change point to the next, indexed by the first time,
        with (target, source) columns. All are correlations of the series' moves: what their
        season and the past do not predict.
    periods : list of int
        The seasons that were taken out, in rows.
    window_length : int
        The window of the attributes below: as given, or else chosen to show what was found.
    tcv : float
        Eq. 1 on the whitened rows, over windows that do not overlap and end at the newest row.
    ratio : float
        ``tcv`` over its mean under a fixed graph; 1 means no more change than chance.
    changes : pd.Series
        Each window's distance from the one before, at the time of its last row.
    null_band : tuple of float
        The range that holds 95% of single changes under a fixed graph.
    shares : pd.DataFrame
        Each series' share of each change; a row sums to one.
    """

    tcv: float
    ratio: float
    p_value: float
    changes: pd.Series = field(repr=False)
    null_band: tuple[float, float] = field(repr=False)
    shares: pd.DataFrame = field(repr=False)
    window_length: int
    periods: list[int]
    change_points: pd.Index
    pairs: pd.DataFrame = field(repr=False)
    correlations: pd.DataFrame = field(repr=False)


def tcv_test(
    y: Any,
    window_length: int | None = None,
    *,
    similarity: Similarity = "pearson",
    lag: int = 0,
    n_permutations: int = 199,
    random_state: int | np.random.Generator | np.random.RandomState | None = None,
) -> TCVTestResult:
    """Test whether the relationships in ``y`` change, and find when and between which series.

    Seasonal means, an autoregression and volatility are taken out first, so none of them counts
    as change. Nor do gaps, flat stretches, gross errors and level shifts. One test then searches
    all time scales, for a break, a drift or switching, in all pairs or in a single one.

    Parameters
    ----------
    y : pd.DataFrame or np.ndarray
        Rows by series.
    window_length : int, optional
        Test only the TCV of windows of this many rows, against that of the same rows shuffled.
        That is keenest on graphs that last one to a few windows.
    similarity : {"pearson", "spearman"} or callable, default="pearson"
        As in :func:`tcv`.
    lag : int, default=0
        0 tests same-instant correlation; 1 or more tests who leads whom.
    n_permutations : int, default=199
        Draws from the null; the smallest p-value is ``1 / (n_permutations + 1)``.
    random_state : int, np.random.Generator or np.random.RandomState, optional
        Seed of the draws.

    Returns
    -------
    TCVTestResult
        The p-value, the change points, and each changed pair's correlation before and after.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_glide import tcv_test
    >>> y = np.random.default_rng(0).normal(size=(1000, 4))
    >>> y[600:, 2] += 2 * y[600:, 0]
    >>> result = tcv_test(y, random_state=0)
    >>> result.p_value
    0.005
    >>> result.pairs.round(1)
       time  target  source  before  after
    0   599       0       2     0.0    0.9
    """
    window = _USUAL_WINDOW if window_length is None else window_length
    check_windows(window, 1, lag, similarity)
    check_integer("n_permutations", n_permutations, 1)
    rng = np.random.default_rng(resolve_seed(random_state))
    layout, values = read_frame(y)
    needed = 2 * window + lag + ORDER
    check_rows(values[~np.isnan(values).all(axis=1)], needed)
    related = has_pairs(values)

    innovations = whiten(values, needed, layout.grid.calendar_periods())
    blocks = block_graphs(innovations, similarity, lag)
    verdict = scan(blocks, n_permutations, rng)
    edges, pairs, correlations = _date_changes(
        layout, innovations, blocks, verdict, similarity, lag
    )

    n = values.shape[1]
    if window_length is None:
        window = _window_to_show(verdict, edges)
        cells = edges[-1] * n * min(n, window)
        enough = min(_BAND_CHANGES * window // edges[-1], _BAND_CELLS // cells)
        n_permutations = min(max(enough, _FEWEST_SHUFFLES), n_permutations)
    rows = exchangeable_rows(innovations, window)
    first = (len(rows) - lag) % window

    def squares(sample: np.ndarray, by_series: bool = False) -> np.ndarray:
        return related * squared_changes(
            sample[first:], window, window, 1, lag, similarity, by_series
        )

    by_series = squares(rows, by_series=True)
    observed = graph_distance(by_series, n)
    orders = shuffles(innovations, n_permutations, rng)
    shuffled = np.array([graph_distance(squares(rows.take(order, 0)), n) for order in orders])
    statistic, chance = observed.mean(), shuffled.mean(axis=1)
    at_window = (1 + (chance >= statistic - _TIE).sum()) / (1 + n_permutations)
    times = layout.grid.times(innovations.places[first + lag + 2 * window - 1 :: window])
    low, high = np.quantile(shuffled, _BAND)
    return TCVTestResult(
        tcv=float(statistic),
        ratio=float(statistic / chance.mean()) if chance.any() else 1.0,
        p_value=verdict.p_value if window_length is None else float(at_window),
        changes=pd.Series(observed, times, name="tcv"),
        null_band=(float(low), float(high)),
        shares=pd.DataFrame(shares(by_series), times, layout.series),
        window_length=window,
        periods=innovations.periods,
        change_points=correlations.index[1:],
        pairs=pairs,
        correlations=correlations,
    )


def _window_to_show(verdict: Scan, edges: np.ndarray) -> int:
    """Choose a window somewhat shorter than the graphs last."""
    rows = int(edges[-1] - edges[0])
    if verdict.p_value > ALARM_LEVEL:
        return _USUAL_WINDOW
    undated = _WINDOWS_PER_GRAPH * (verdict.window or rows)
    lasts = np.median(np.diff(edges)) if len(edges) > 2 else undated
    return int(max(min(lasts // 2, rows // _FEWEST_WINDOWS), _SHORTEST_WINDOW))


def _date_changes(
    layout: Layout,
    innovations: Innovations,
    blocks: BlockGraphs,
    verdict: Scan,
    similarity: Similarity,
    lag: int,
) -> tuple[np.ndarray, pd.DataFrame, pd.DataFrame]:
    """Return the rows that bound the regimes, and the result's ``pairs`` and ``correlations``."""
    edges = np.array([lag, len(innovations.own)])
    changed, levels = np.zeros((0, blocks.pairs.shape[1]), bool), np.zeros((1, 0))
    if verdict.p_value <= ALARM_LEVEL:
        changes, changed = find_changes(blocks, at_least_one=verdict.window is None)
    target, source = blocks.pairs[:, changed.any(axis=0)]
    if len(changed):
        # A lead-lag correlation is reported whole, not as a departure from its average.
        moves = (innovations.own if lag else innovations.joint).clip(-_LARGEST_MOVE, _LARGEST_MOVE)
        edges = np.insert(edges, 1, exact_rows(moves, lag, blocks, changes, changed))
        regimes = (moves[start - lag : stop] for start, stop in pairwise(edges))
        levels = np.array([similarity_matrix(x, similarity, lag)[target, source] for x in regimes])

    times = layout.grid.times(innovations.places[edges[:-1]])
    times = pd.Index(times.array, name=times.name)  # two dates do not make a range
    series = layout.series.to_flat_index()
    names = pd.MultiIndex.from_arrays([series[target], series[source]], names=["target", "source"])
    when, pair = np.nonzero(changed[:, changed.any(axis=0)])
    before, after = levels[when, pair], levels[when + 1, pair]
    table = names[pair].to_frame(index=False).assign(before=before, after=after)
    table.insert(0, "time", times[when + 1])
    table = table.take(np.lexsort([-np.abs(after - before), when])).reset_index(drop=True)
    return edges, table, pd.DataFrame(levels, times, names)
