"""TCV and graph estimation on labelled frames."""

from sktime_glide.transformations.estimates import knn_graph, lasso_graphs, similarity_graph
from sktime_glide.transformations.measures import tcv
from sktime_glide.transformations.significance import TCVTestResult, tcv_test
from sktime_glide.transformations.transformer import TCVTransformer, is_tcv_column

__all__ = [
    "TCVTestResult",
    "TCVTransformer",
    "is_tcv_column",
    "knn_graph",
    "lasso_graphs",
    "similarity_graph",
    "tcv",
    "tcv_test",
]
