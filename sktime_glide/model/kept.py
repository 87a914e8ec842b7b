"""The paper's network with a lagged graph that is kept as it was saved, not estimated again."""

from dataclasses import dataclass

import numpy as np

from sktime_glide.graphs.edges import Edges
from sktime_glide.model.graph_stage import Related
from sktime_glide.model.paper import PaperPredictor
from sktime_glide.model.rows import Source


@dataclass(frozen=True)
class KeptGraphPredictor(PaperPredictor):
    """What a version 1 model becomes if its weights were trained on one fixed lagged graph."""

    graph: Edges

    def related(self, source: Source, origins: np.ndarray, steps: np.ndarray) -> Related:
        """Give every origin the kept graph."""
        edges = self.graph.repeated(len(origins))
        return super().related(source, origins, steps)._replace(dynamic=edges)
