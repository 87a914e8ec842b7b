"""Continue the prior on past product launches, then forecast new ones from their first weeks."""

import argparse
import time

import numpy as np
import pandas as pd

from sktime_glide import GLIDEForecaster

KNOWN_WEEKS, HORIZON = 12, 8


def launches(products: int, weeks: int, seed: int, stagger: int = 0) -> pd.DataFrame:
    """Make weekly sales that rise to a peak and fade, launched over ``stagger`` weeks."""
    rng = np.random.default_rng(seed)
    age = np.arange(1, weeks + 1) / rng.uniform(9, 15, (products, 1))
    sales = rng.lognormal(5, 1, (products, 1)) * (0.1 + (age * np.exp(1 - age)) ** 3)
    sales *= rng.lognormal(0, 0.05, sales.shape)
    week = np.arange(weeks) + rng.integers(stagger + 1, size=(products, 1))
    labels = np.arange(products).repeat(weeks), week.ravel()
    index = pd.MultiIndex.from_arrays(labels, names=["product", "week"])
    return pd.DataFrame({"sales": sales.ravel()}, index)


def main() -> None:
    """Print each model's error on the new products."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only check that the script runs")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    old, new = launches(200, 30, options.seed, 100), launches(30, 20, options.seed + 1000)
    known = new.index.get_level_values("week") < KNOWN_WEEKS
    steps = list(range(1, HORIZON + 1))
    packaged = GLIDEForecaster(fh=steps, random_state=options.seed)
    if options.quick:
        packaged.set_params(max_steps=2)
    start = time.perf_counter()
    continued = packaged.clone().pretrain(old)
    print(f"{continued.pretrained_} in {time.perf_counter() - start:.1f} s")
    for name, forecaster in (("packaged", packaged), ("continued", continued)):
        errors = forecaster.fit(new[known]).predict() - new[~known]
        share = errors.abs().sum() / new[~known].sum()
        print(f"{name} prior: the absolute error is {share.item():.1%} of sales")


if __name__ == "__main__":
    main()
