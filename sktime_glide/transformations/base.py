"""What this package's transformers share."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import pandas as pd
from sktime.transformations.base import BaseTransformer

from sktime_glide.frames import as_frame, check_times, to_floats


class TableTransformer(BaseTransformer):
    """Takes tables and panels with gaps, and holds the newest rows as context for later ones."""

    _tags: dict[str, Any] = {
        "authors": "sktime-glide developers",
        "maintainers": "sktime-glide developers",
        "X_inner_mtype": ["pd.DataFrame", "pd-multiindex", "pd_multiindex_hier"],
        "fit_is_empty": False,
        "transform-returns-same-time-index": True,
        "capability:multivariate": True,
        "capability:missing_values": True,
        "capability:missing_values:removes": True,
        "capability:categorical_in_X": False,
    }

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and hold the newest rows as context."""
        return _on_checked(partial(super().fit, y=y), X)

    def transform(self, X: Any, y: Any = None) -> Any:
        """Return the result at each row of ``X``."""
        return _on_checked(partial(super().transform, y=y), X)

    def update(self, X: Any, y: Any = None, update_params: bool = True) -> Self:
        """Hold new rows as context. There are no parameters, so ``update_params`` has no effect."""
        return _on_checked(partial(super().update, y=y, update_params=True), X)


def _on_checked(method: Callable[[Any], Any], X: Any) -> Any:
    """Call one of sktime's methods, and mend its refusals of pandas input.

    It does not say which time or column is at fault, and refuses numbers stored as objects.
    """
    try:
        return method(X)
    except TypeError:
        if not isinstance(X, pd.DataFrame | pd.Series):
            raise
    check_times(X.index, "X")
    to_floats(as_frame(X, "X"), "X")
    return method(X.astype("Float64"))
