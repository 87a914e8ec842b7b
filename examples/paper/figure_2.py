"""Figure 2: do dynamic data sets put more weight on longer paths?"""

import matplotlib.pyplot as plt
from common import PAPER, arguments, glide, label, load

from sktime_glide.plotting import plot_path_coefficients

args = arguments(__doc__, ["exchange_rate", "etth1", "france"])
figure, axes = plt.subplots(1, len(args.data), figsize=(10, 3), sharey=True, squeeze=False)
for name, ax in zip(args.data, axes[0], strict=True):
    forecaster = glide(args, **PAPER, path_order=4, random_state=0).fit(load(name, args))
    plot_path_coefficients(forecaster, ax=ax)
    ax.set_title(label(name))
    print(f"\n{label(name)}\n{forecaster.path_coefficients_.abs().round(2).T.to_string()}")
figure.savefig("figure_2.png", bbox_inches="tight")
