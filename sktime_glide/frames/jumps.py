"""Times so far from the others that they are more likely mistyped than real."""

from collections.abc import Callable

import numpy as np

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.frames.grid import TimeGrid

# A jump is accepted up to _USUAL_ROWS or _FAR times the longest gap so far, as long as that is
# short of a year; and always up to twice the longest gap, or _FEW_ROWS.
_USUAL_ROWS, _FAR, _SHORT_OF_A_YEAR, _FEW_ROWS = 200, 10, 0.9, 3


def _allowed(grid: TimeGrid, longest_gap: int) -> int:
    """Return the most rows that may be skipped at once."""
    year = _SHORT_OF_A_YEAR * (grid.rows_per_year or np.inf)
    return int(max(min(max(_USUAL_ROWS, _FAR * longest_gap), year), 2 * longest_gap, _FEW_ROWS))


def check_new_rows(
    grid: TimeGrid, held: RowBuffer, rows: np.ndarray, declared: Callable[[], int]
) -> None:
    """Refuse rows far after the cutoff, or far before the first row that was ever held.

    ``declared`` gives the jump that the user has declared to be real.
    """
    if rows.min() >= 0 and rows.max() <= held.stop + _FEW_ROWS:
        return
    rows = np.unique(rows[(rows < 0) | (rows >= held.stop)])
    later, earlier = np.append(held.stop - 1, rows[rows >= 0]), np.append(0, rows[rows < 0][::-1])
    for path in (later, earlier):
        skipped = np.abs(np.diff(path)) - 1
        if skipped.max(initial=0) <= max(_allowed(grid, 0), declared()):
            continue
        filled = np.flatnonzero(~np.isnan(held.values).all(axis=1))
        longest = int(np.diff(filled).max(initial=1)) - 1
        if skipped.max() > _allowed(grid, longest):
            advice = (
                f"call set_config(max_jump={skipped.max()}) first, or pass the skipped rows as NaN"
            )
            raise _jump(grid, path[skipped.argmax() :][:2], longest, advice)


def check_ends(grid: TimeGrid, rows: np.ndarray) -> None:
    """Refuse a few rows that stand far off at either end of the sorted, distinct ``rows``."""
    skipped = np.diff(rows) - 1
    at, longest = int(skipped.argmax()), int(np.partition(skipped, -2)[-2])
    stray = min(at + 1, len(skipped) - at)
    if stray <= _FEW_ROWS < len(rows) / _FAR and skipped[at] > _allowed(grid, longest):
        pair = rows[at : at + 2]
        raise _jump(grid, pair[::-1] if stray == at + 1 else pair, longest, "fit on to_grid(y)")


def _jump(grid: TimeGrid, pair: np.ndarray, longest: int, advice: str) -> ValueError:
    near, far = (grid.times(row[None])[0] for row in pair)
    return ValueError(
        f"y has the time {far}, {abs(pair[1] - pair[0])} steps from {near}, where no other gap is "
        f"longer than {longest} rows. Correct it or, if the jump is real, {advice}."
    )
