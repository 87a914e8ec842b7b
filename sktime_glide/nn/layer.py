"""C2: the GLIDE layer (Eq. 5)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from sktime_glide.nn.dense import Dense


class GLIDELayer(nn.Module):
    """Propagate features along the paths of a static and a dynamic graph.

    Computes ``sigma(sum_k ws[k] As^k H Ws + sum_k wd[k] Ad^k H Wd)`` over orders ``k`` from 0 to
    ``path_order``, by Horner's rule, so no power of a graph is formed. The graphs are used as
    given: pass them through :func:`bound_graph` if their powers could grow.

    Parameters
    ----------
    in_features, out_features : int
        Features of each series.
    path_order : int, default=2
        The longest path.
    activation : callable, default=torch.relu
        The nonlinearity ``sigma``.
    generator : torch.Generator, optional
        Source of the initial weights.

    Attributes
    ----------
    coefficients : torch.nn.Parameter
        (2, path_order + 1): ``ws`` and ``wd``.

    Examples
    --------
    >>> import torch
    >>> from sktime_glide.nn import GLIDELayer
    >>> layer = GLIDELayer(8, 16)
    >>> layer(torch.ones(32, 5, 8), static=torch.eye(5)).shape
    torch.Size([32, 5, 16])
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        path_order: int = 2,
        activation: Callable[[Tensor], Tensor] = torch.relu,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        if path_order < 0:
            raise ValueError(f"path_order must be an integer of at least 0; found {path_order}.")
        self.activation = activation
        self.static_weight = Dense(in_features, out_features, generator).weight
        self.dynamic_weight = Dense(in_features, out_features, generator).weight
        self.coefficients = nn.Parameter(torch.full((2, path_order + 1), 1 / (path_order + 1)))

    def forward(
        self, features: Tensor, static: Tensor | None = None, dynamic: Tensor | None = None
    ) -> Tensor:
        """Map (batch, series, feature); a branch without a graph keeps only its order 0."""
        ws, wd = self.coefficients
        return self.activation(
            _paths(static, features @ self.static_weight, ws)
            + _paths(dynamic, features @ self.dynamic_weight, wd)
        )


def _paths(graph: Tensor | None, features: Tensor, coefficients: Tensor) -> Tensor:
    *lower, top = coefficients if graph is not None else coefficients[:1]
    total = top * features
    for coefficient in reversed(lower):
        total = torch.addcmul(graph @ total, coefficient, features)  # type: ignore[operator]
    return total
