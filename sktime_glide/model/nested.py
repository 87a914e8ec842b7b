"""Nested tuples of arrays or tensors, handled as one."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch


def map_arrays(function: Callable[..., Any], *trees: Any) -> Any:
    """Apply a function to the matching arrays or tensors of nested tuples."""
    if not isinstance(trees[0], tuple):
        return function(*trees)
    found = (map_arrays(function, *parts) for parts in zip(*trees, strict=True))
    return getattr(type(trees[0]), "_make", tuple)(found)


def joined(trees: list[Any], axis: int = 0) -> Any:
    """Concatenate the matching arrays or tensors of nested tuples."""

    def join(*parts: Any) -> Any:
        return (torch.cat if torch.is_tensor(parts[0]) else np.concatenate)(parts, axis)

    return map_arrays(join, *trees) if len(trees) > 1 else trees[0]
