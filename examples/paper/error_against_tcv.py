"""Does the error rise with TCV, as the paper holds? Each preset has more graphs in its cycle."""

import pandas as pd
from common import PAPER, arguments, glide, save

from sktime_glide import tcv, tcv_test
from sktime_glide.benchmarking import compare, make_baseline
from sktime_glide.datasets import make_npr

args = arguments(__doc__, [])
models = {"GLIDE (paper)": glide(args, **PAPER), "VAR": make_baseline("VAR")}
rows = {}
for preset in (
    ["static", "dynamic"] if args.quick else ["static", "easy", "medium", "hard", "dynamic"]
):
    y = make_npr(preset, n_timepoints=240 if args.quick else 2400, random_state=0)
    scores = compare(
        y,
        models,
        glide=glide(args),
        test_size=0.2,
        n_origins=2 if args.quick else 48,
        cache_dir=args.cache,
        rerun=["GLIDE", "GLIDE (paper)"] if args.rerun_glide else [],
        verbose=False,
    )
    mae = scores.query("metric == 'MAE' and horizon == 12").set_index("model")["mean"]
    rows[preset] = {"TCV": tcv(y), "lag-1 ratio": tcv_test(y, lag=1, random_state=0).ratio, **mae}
table = pd.DataFrame(rows).T
save(table.reset_index(names="preset"), args)
print(table.round(3).to_string())
print("\nRank correlation of each MAE with TCV")
print(table.corr("spearman")["TCV"].iloc[2:].round(2).to_string())
