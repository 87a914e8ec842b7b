"""Tables 3 and 4: real data. The named sets are downloaded on first use."""

import pandas as pd
from common import PAPER, arguments, backtest, save, show

args = arguments(__doc__, ["etth1", "exchange_rate", "france"])
table = pd.concat(
    backtest(name, args, {"GLIDE (paper)": PAPER}, args.baselines) for name in args.data
)
save(table, args)
show("MAE", table, "MAE", (3, 6, 12))
show("RMSE", table, "RMSE", (3, 6, 12))
show("Seconds to fit", table, "fit_seconds")
