"""pandas labels and parameter values as JSON, and back."""

import datetime
from typing import Any

import numpy as np
import pandas as pd
import torch
from pandas.tseries.frequencies import to_offset
from sktime.forecasting.base import ForecastingHorizon

_CUSTOM_OFFSETS = (
    "BusinessHour",
    "DateOffset",
    *(f"CustomBusiness{unit}" for unit in ("Hour", "Day", "MonthBegin", "MonthEnd")),
)
_NAMED_OFFSETS = {name: getattr(pd.offsets, name) for name in _CUSTOM_OFFSETS}


def encode(value: Any) -> Any:
    """Return JSON's own types, with a one-key dictionary for each other type that is known."""
    match value:
        case np.datetime64():
            return encode(pd.Timestamp(value))
        case np.generic():
            return encode(value.item())
        case list() | np.ndarray():
            return [encode(item) for item in value]
        case range() | set() | frozenset():
            return encode(list(value))
        case tuple():
            return {"tuple": encode(list(value))}
        case dict():
            return {"dict": [encode(list(item)) for item in value.items()]}
        case np.random.Generator():
            return {"generator": encode(value.bit_generator.state)}
        case np.random.RandomState():
            return {"random_state": encode(value.get_state(legacy=False))}
        case torch.device():
            return str(value)
        case ForecastingHorizon():
            return {"horizon": encode([value.to_pandas(), value.is_relative])}
        case pd.DataFrame():
            return {"frame": encode([value.to_numpy(), value.index, value.columns])}
        case pd.MultiIndex():
            return {"levels": encode([value.get_level_values(k) for k in range(value.nlevels)])}
        case pd.Index():
            plain = value.astype(value.categories.dtype) if value.dtype == "category" else value
            dtype = str(plain.dtype) if plain.dtype.kind in "iufb" else None
            return {"index": encode([plain.tolist(), dtype, value.name])}
        case pd.Timestamp():
            zone = None if value.tz is None else _zone(value)
            return {"time": [int(value.asm8.view("i8")), value.unit, zone]}
        case pd.Period():
            return {"period": [value.ordinal, value.freqstr]}
        case datetime.timedelta():
            return {"duration": pd.Timedelta(value).isoformat()}
        case datetime.date() | datetime.time() if not isinstance(value, datetime.datetime):
            return {"date" if isinstance(value, datetime.date) else "clock": value.isoformat()}
        case pd.offsets.BaseOffset() if type(value).__name__ in _NAMED_OFFSETS:
            options = {key: item for key, item in value.kwds.items() if key != "calendar"}
            return {"offset": encode([type(value).__name__, value.n, options])}
        case pd.offsets.BaseOffset():
            return {"frequency": value.freqstr}
    return value


def _zone(time: pd.Timestamp) -> str:
    """Name a time zone so that pandas finds it again, whichever library it came from."""
    if file := getattr(time.tz, "_filename", None):
        return "dateutil/" + file.split("zoneinfo/")[-1]
    name = getattr(time.tz, "key", None) or getattr(time.tz, "zone", None)
    return name or str(datetime.timezone(time.utcoffset()))


def _time(ticks: int, unit: str, zone: str | None) -> pd.Timestamp:
    time = pd.Timestamp(np.datetime64(ticks, unit))  # type: ignore[call-overload]
    return time if zone is None else time.tz_localize("UTC").tz_convert(zone)


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    bits = kinds[state["bit_generator"]]()
    bits.state = state
    return bits


_DECODERS: dict[str, Any] = {
    "generator": lambda state: np.random.Generator(_bit_generator(state)),
    "random_state": lambda state: np.random.RandomState(_bit_generator(state)),
    "tuple": tuple,
    "dict": dict,
    "horizon": lambda parts: ForecastingHorizon(*parts),
    "frame": lambda parts: pd.DataFrame(*parts),
    "levels": pd.MultiIndex.from_arrays,
    "index": lambda parts: pd.Index(parts[0], parts[1], name=parts[2], tupleize_cols=False),
    "time": lambda parts: _time(*parts),
    "period": lambda parts: pd.Period(ordinal=parts[0], freq=parts[1]),
    "duration": pd.Timedelta,
    "date": datetime.date.fromisoformat,
    "clock": datetime.time.fromisoformat,
    "offset": lambda parts: _NAMED_OFFSETS[parts[0]](parts[1], **parts[2]),
    "frequency": to_offset,
}


def decode(value: Any) -> Any:
    """Undo :func:`encode`."""
    if isinstance(value, list):
        return [decode(item) for item in value]
    if isinstance(value, dict):
        ((kind, content),) = value.items()
        return _DECODERS[kind](decode(content))
    return value
