"""The paper's ablations on its own network, and the same questions for the default one."""

import pandas as pd
from common import PAPER, arguments, backtest, save, show

VARIANTS = {
    "GLIDE, no dynamic graph": {"dynamic_graph": None},
    "GLIDE, Eq. 3 graph": {"dynamic_graph": "gradient"},
    "GLIDE (paper)": PAPER,
    "paper, no D1": PAPER | {"path_order": 1},
    "paper, no D2": PAPER | {"dynamic_graph": None},
    "paper, random dynamic graph": PAPER | {"dynamic_graph": "random"},
    "paper, random static graph": PAPER | {"static_graph": "random"},
    "paper, raw graph (Eq. 2)": PAPER | {"dynamic_graph": "raw"},
    "paper, lagged graph": PAPER | {"dynamic_graph": "lagged"},
}

args = arguments(__doc__, ["Syn-D", "switching", "etth1"])
table = pd.concat(backtest(name, args, VARIANTS) for name in args.data)
save(table, args)
show("MAE", table)
