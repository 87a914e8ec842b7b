"""Seeded generators with a known graph, and the paper's six public data sets."""

from sktime_glide.datasets.classes import (
    NPR,
    Electricity,
    ETTh1,
    ExchangeRate,
    France,
    Germany,
    Solar,
    Switching,
)
from sktime_glide.datasets.loaders import (
    load_electricity,
    load_etth1,
    load_exchange_rate,
    load_france,
    load_germany,
    load_solar,
)
from sktime_glide.datasets.npr import make_npr
from sktime_glide.datasets.switching import make_switching
from sktime_glide.datasets.truth import Truth

__all__ = [
    "NPR",
    "ETTh1",
    "Electricity",
    "ExchangeRate",
    "France",
    "Germany",
    "Solar",
    "Switching",
    "Truth",
    "load_electricity",
    "load_etth1",
    "load_exchange_rate",
    "load_france",
    "load_germany",
    "load_solar",
    "make_npr",
    "make_switching",
]
