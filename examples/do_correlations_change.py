"""Do the relationships in my data change, when, and between which series?"""

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from sktime_glide import lasso_graphs, tcv, tcv_test
from sktime_glide.plotting import plot_graph_change, plot_tcv

# Gas follows coal for 300 days, and then moves against it.
days = pd.date_range("2023-01-01", periods=600)
y = pd.DataFrame(
    np.random.default_rng(0).normal(size=(600, 4)), days, ["coal", "gas", "sun", "wind"]
)
y["gas"] += 3 * y["coal"] * np.where(np.arange(600) < 300, 1, -1)

print(f"Eq. 1 alone is mostly sampling noise: {tcv(y):.3f}")
result = tcv_test(y, random_state=0)
print(f"The chance of this under a fixed graph: {result.p_value:.3f}")
print(result.pairs.to_string(index=False, float_format="{:.2f}".format))
plot_tcv(result)[0].savefig("tcv.png")
plot_graph_change(lasso_graphs(y, bandwidth=60), days[300])[0].savefig("graph_change.png")


def kernel(window):
    return rbf_kernel(scale(window).T)


print(f"With a nonlinear similarity: {tcv(y, step_length=24, similarity=kernel):.3f}")

# A change in who leads whom needs a lag: same-instant correlation cannot see it.
rng = np.random.default_rng(1)
leaders = rng.normal(size=(961, 2))
swapped = np.arange(960)[:, None] // 48 % 2 == 1
followers = np.where(swapped, leaders[:-1, ::-1], leaders[:-1]) + rng.normal(0, 0.3, (960, 2))
for lag in (0, 1):
    result = tcv_test(np.hstack([leaders[1:], followers]), lag=lag, random_state=0)
    print(f"lag={lag}: p = {result.p_value:.3f}, {len(result.change_points)} change points")
