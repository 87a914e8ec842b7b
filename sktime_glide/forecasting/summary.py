"""What ``summary`` returns: a fitted model's findings and scores, as text or HTML."""

from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

SHOWN_ROWS = 8  # of each table; the attributes hold them all


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """What a fitted :class:`GLIDEForecaster` found, and how it has fared. Print it to read it.

    Attributes
    ----------
    n_series : int
        Columns, times instances in a panel.
    cutoff : time
        The newest row.
    periods : list of int
        The seasonal periods in use. They include the calendar's, even if the rows show none.
    shares : pd.Series
        ``prior`` and ``local training`` weigh the forecast before and after the local network,
        and add up to 1. ``graphs`` is the share of the lagged graph's proposed move that is taken,
        averaged over the series that have a leader.
    leaders : pd.DataFrame
        ``target``, ``source``, ``kind`` ("series" or "covariate"), ``lag`` and ``weight``, the
        strongest first.
    outliers : pd.DataFrame
        ``time``, ``series``, ``value`` and ``expected``, the newest first.
    outliers_since : time or None
        The oldest row that was searched; None for the paper's network, which looks for none.
    scores : pd.DataFrame
        One row for the held-out rows of ``fit``, then up to four for the newest rows since. They
        hold the ``first`` and ``last`` cutoff, the number of ``forecasts``, the mean absolute
        ``error`` in deviations of the series, the seasonal naive forecast's ``naive_error``, their
        ``ratio``, and the ``coverage`` of the 80% intervals.
    refit : bool
        Whether the newest scores are clearly worse than they should be.
    advice : str
        Why.
    """

    n_series: int
    cutoff: Any
    periods: list[int]
    shares: pd.Series
    leaders: pd.DataFrame
    outliers: pd.DataFrame
    outliers_since: Any
    scores: pd.DataFrame
    refit: bool
    advice: str

    def _sections(self) -> list[tuple[str, pd.DataFrame]]:
        """Return lines of text, each with the table that follows it, which may be empty."""
        shares = ", ".join(f"{name} {share:.0%}" for name, share in self.shares.items())
        searched = "not looked for"
        if self.outliers_since is not None:
            searched = f"{_count(self.outliers)} since {self.outliers_since}"
        nothing = pd.DataFrame()
        return [
            (f"GLIDEForecaster of {self.n_series} series, up to {self.cutoff}", nothing),
            (f"Periods: {', '.join(map(str, self.periods)) or 'none'}", nothing),
            (f"Shares: {shares}", nothing),
            (f"Leaders: {_count(self.leaders)}", self.leaders),
            (f"Outliers: {searched}", self.outliers),
            ("Errors beside the seasonal naive forecast's, and 80% coverage:", self.scores),
            (self.advice, nothing),
        ]

    def __repr__(self) -> str:
        lines = []
        for text, table in self._sections():
            lines.append(text)
            if len(table):
                body = table.head(SHOWN_ROWS).to_string(index=False, float_format=_number)
                lines += [f"  {line}" for line in body.splitlines()]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        parts = []
        for text, table in self._sections():
            parts.append(f"<p>{escape(text)}</p>")
            if len(table):
                parts.append(table.head(SHOWN_ROWS).to_html(index=False, float_format=_number))
        # The classes keep Jupyter from reading a name between dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _count(table: pd.DataFrame) -> str:
    if len(table) > SHOWN_ROWS:
        return f"{len(table)} ({SHOWN_ROWS} shown)"
    return str(len(table) or "none")


def _number(value: float) -> str:
    """Give three digits, but no exponent to a number that is short without one."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
