"""The paper's six data sets, with named columns on a regular index.

Files are cached in the user's cache folder, or in the one that ``SKTIME_GLIDE_DATA`` names.
"""

import numpy as np
import pandas as pd

from sktime_glide.datasets.download import Source

_LAI = ("laiguokun/multivariate-time-series-data", "7f402f185cc2435b5e66aed13a3b560ed142e023")
_REAL_E = ("YueW26/Real-E", "1b7b060a16ee02199e1d40a0cfa7af21e59b82ba")
SOURCES = {
    "etth1": Source(
        "zhouhaoyi/ETDataset",
        "1d16c8f4f943005d613b5bc962e9eeb06058cf07",
        "ETT-small/ETTh1.csv",
        (17420, 7),
        "f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066",
        dated=True,
    ),
    "exchange_rate": Source(
        *_LAI,
        "exchange_rate/exchange_rate.txt.gz",
        (7588, 8),
        "6a4fbb561dcdee43f071a83badbeec9223a335552278348656738b556f1c2e9d",
    ),
    "electricity": Source(*_LAI, "electricity/electricity.txt.gz", (26304, 321)),
    "solar": Source(*_LAI, "solar-energy/solar_AL.txt.gz", (52560, 137)),
    "germany": Source(*_REAL_E, "GNN/TPGNN/datasets/V_Germany_processed_0.csv", (333060, 16)),
    "france": Source(
        *_REAL_E,
        "GNN/TPGNN/datasets/V_France_processed_0.csv",
        (83265, 10),
        "72db44c7706c65c22569e31885dfab9e51f19173264f36e8473ffc62491c46e2",
    ),
}
_FRANCE = (
    "Biomass,Fossil Gas,Fossil Hard coal,Fossil Oil,Hydro Run-of-river and poundage,"
    "Hydro Water Reservoir,Nuclear,Solar,Waste,Wind Onshore"
)
_GERMANY = (
    "Biomass,Fossil Brown coal/Lignite,Fossil Gas,Fossil Hard coal,Fossil Oil,Geothermal,"
    "Hydro Pumped Storage,Hydro Run-of-river and poundage,Hydro Water Reservoir,Nuclear,Other,"
    "Other renewable,Solar,Waste,Wind Offshore,Wind Onshore"
)


def load_etth1() -> pd.DataFrame:
    """Load ETTh1: a transformer's loads and oil temperature, 17,420 hours by 7 series.

    Source: Zhou et al. 2021, github.com/zhouhaoyi/ETDataset. Licence: CC BY-ND 4.0.
    """
    table = SOURCES["etth1"].read()
    return table.set_axis(pd.DatetimeIndex(table.index, freq="h", name="time"))


def load_exchange_rate() -> pd.DataFrame:
    """Load daily exchange rates, 7,588 rows by 8 series. The source has no dates or names.

    Source: Lai et al. 2018, github.com/laiguokun/multivariate-time-series-data. It states no
    licence.
    """
    return SOURCES["exchange_rate"].read().add_prefix("rate").rename_axis("time")


def load_electricity() -> pd.DataFrame:
    """Load the electricity use of 321 clients over 26,304 hours. Never run on the real file.

    The source has no dates; these start on 2012-01-01. Source: Lai et al. 2018,
    github.com/laiguokun/multivariate-time-series-data. It states no licence.
    """
    return _dated(SOURCES["electricity"].read().add_prefix("client"), "2012-01-01", "h")


def load_solar() -> pd.DataFrame:
    """Load the output of 137 solar plants, 52,560 rows of 10 minutes. Never run on the real file.

    The source has no dates; these start on 2006-01-01. Source: Lai et al. 2018,
    github.com/laiguokun/multivariate-time-series-data. It states no licence.
    """
    return _dated(SOURCES["solar"].read().add_prefix("plant"), "2006-01-01", "10min")


def load_france(keep_filled: bool = False) -> pd.DataFrame:
    """Load France's power generation by type from 2015, 83,255 hours in UTC by 10 series.

    Source: ENTSO-E, through github.com/YueW26/Real-E. It states no licence.

    Parameters
    ----------
    keep_filled : bool, default=False
        The publishers filled gaps with each column's mean over all years, which puts solar power
        into the night and later rows into earlier ones. By default those cells are NaN again.
    """
    return _generation(SOURCES["france"].read(), _FRANCE, 1, keep_filled)


def load_germany(keep_filled: bool = False) -> pd.DataFrame:
    """Load Germany's power generation by type, every 15 minutes in UTC, 16 series.

    Never run on the real file: its clock and filling are assumed to be France's, and its column
    order that of its publishers' other German table. Source: ENTSO-E, through
    github.com/YueW26/Real-E. It states no licence.

    Parameters
    ----------
    keep_filled : bool, default=False
        As in :func:`load_france`.
    """
    return _generation(SOURCES["germany"].read(), _GERMANY, 4, keep_filled)


def _dated(table: pd.DataFrame, start: str, freq: str) -> pd.DataFrame:
    return table.set_axis(pd.date_range(start, periods=len(table), freq=freq, name="time"))


def _generation(table: pd.DataFrame, names: str, per_hour: int, keep_filled: bool) -> pd.DataFrame:
    if not keep_filled:
        # Real readings are whole numbers.
        table = table.mask((table % 1 != 0) & np.isclose(table, table.mean(), rtol=1e-3))
    # The file follows Central European clocks, and has rows for the hour that each spring skips.
    step = pd.Timedelta(hours=1) / per_hour
    times = pd.date_range("2014-12-31 23:00", periods=len(table), freq=step, tz="UTC", name="time")
    wall = times.tz_convert("Europe/Paris").tz_localize(None)
    springs = np.cumsum(np.append(False, wall[1:] - wall[:-1] > step))
    rows = np.arange(len(table)) + per_hour * springs
    rows = rows[rows < len(table)]
    return pd.DataFrame(table.to_numpy()[rows], times[: len(rows)], names.split(","))
