"""What a network is told of the data."""

from typing import NamedTuple

from torch import Tensor


class Problem(NamedTuple):
    """The sizes that a network is built for."""

    graph: Tensor  # (target, source), not negative
    horizon: int
    period: int  # 1 if the data has no season

    @property
    def n_series(self) -> int:
        """The number of nodes in the graph."""
        return len(self.graph)
