"""Coding of exogenous columns as numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sktime_glide._checks import listing
from sktime_glide.frames.values import align_columns, is_number_column, to_floats

MAX_CATEGORIES = 64


@dataclass(frozen=True)
class CovariateCoder:
    """Keeps numbers as they are and gives each category seen in ``fit`` an indicator.

    Empty cells are a category too if ``fit`` had any, as in a column that names only holidays.
    """

    columns: pd.Index
    categories: list[list[Any] | None]
    past_only: list[bool]

    @classmethod
    def infer(cls, X: pd.DataFrame, past_only: Any) -> "CovariateCoder":
        """Read the categories off ``X``; ``past_only`` lists columns not known ahead."""
        unknown = [label for label in past_only if label not in X.columns]
        if unknown:
            raise ValueError(
                f"past_covariates must name columns of X ({listing(X.columns)}); found "
                f"{listing(unknown)}."
            )
        categories = [_categories(column) for _, column in X.items()]
        return cls(X.columns, categories, [label in past_only for label in X.columns])

    @property
    def known(self) -> np.ndarray:
        """Whether each coded column is known ahead."""
        widths = [1 if levels is None else len(levels) for levels in self.categories]
        return ~np.repeat(np.array(self.past_only, bool), widths)

    def encode(self, X: pd.DataFrame, future: bool = False) -> np.ndarray:
        """Return (row, coded column). For ``future`` rows, past-only columns are never read."""
        if future:
            past = self.columns[self.past_only]
            X = X.drop(columns=past, errors="ignore")
            X = X.reindex(columns=X.columns.append(past))
        X = align_columns(X, self.columns, "X")
        parts = []
        for position, levels in enumerate(self.categories):
            column = X.iloc[:, position]
            parts.append(
                to_floats(column.to_frame(), "X") if levels is None else _indicators(column, levels)
            )
        return np.hstack(parts)


def _indicators(column: pd.Series, levels: list[Any]) -> np.ndarray:
    named, empty = [level for level in levels if level is not None], column.isna().to_numpy()
    codes = pd.Index(named, dtype=object).get_indexer(column.astype(object))
    if (unseen := (codes < 0) & ~empty).any():
        raise ValueError(
            f"Column {column.name!r} of X has categories not seen in fit: "
            f"{listing(column[unseen].unique())}. Correct them, set them to NaN, or fit with a "
            "pd.Categorical column that lists every category."
        )
    # Code -1, an empty cell, takes the last row: its own indicator if it has one, else NaN.
    return np.vstack([np.eye(len(levels)), np.full(len(levels), np.nan)])[: len(named) + 1][codes]


def _categories(column: pd.Series) -> list[Any] | None:
    if is_number_column(column):
        return None
    declared = column.dtype == "category"
    levels = (column.cat.categories if declared else column.dropna().unique()).tolist()
    if column.dtype.kind in "mMc" or len(levels) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {column.name!r} of X ({column.dtype}, {len(levels)} distinct values) is "
            f"neither real numbers nor up to {MAX_CATEGORIES} categories. Convert it to numbers, "
            "group its values or drop it."
        )
    return levels + [None] * column.hasnans
