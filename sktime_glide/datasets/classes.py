"""The loaders and generators as sktime data sets, for ``ForecastingBenchmark.add_task``."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from sktime.datasets.base import BaseDataset

from sktime_glide._checks import RandomState
from sktime_glide.datasets import loaders
from sktime_glide.datasets.npr import make_npr
from sktime_glide.datasets.switching import make_switching


class _Dataset(BaseDataset):
    """Calls ``function`` with the constructor's parameters."""

    _tags: ClassVar[dict[str, Any]] = {
        "object_type": ["dataset_forecasting", "dataset"],
        "task_type": ["forecaster"],
        "is_univariate": False,
        "is_one_series": True,
        "is_one_panel": True,
        "is_equally_spaced": True,
        "has_nans": False,
        "has_exogenous": False,
        "n_instances": 1,
        "n_instances_train": 0,
        "n_instances_test": 0,
        "n_panels": 1,
        "n_hierarchy_levels": 0,
        "n_timepoints": None,
        "n_timepoints_train": None,
        "n_timepoints_test": None,
        "n_dimensions": None,
        "frequency": None,
    }
    function: ClassVar[Callable[..., Any]]

    def __post_init__(self) -> None:
        BaseDataset.__init__(self)

    def _load(self, *args: str) -> Any:
        parts = {"X": None, "y": type(self).function(**self.get_params())}
        return parts[args[0]] if len(args) == 1 else tuple(parts[key] for key in args)


class _Download(_Dataset):
    def __init__(self) -> None:
        super().__init__()
        self.set_tags(n_dimensions=loaders.SOURCES[self.get_tag("name")].shape[1])

    def cache_files_directory(self) -> Path:
        """Return the cache folder, which all of the data sets share."""
        return loaders.SOURCES[self.get_tag("name")].file.parent

    def cleanup_cache_files(self) -> None:
        """Delete this data set's file, and nothing else in the folder."""
        loaders.SOURCES[self.get_tag("name")].file.unlink(missing_ok=True)


class ETTh1(_Download):
    """:func:`load_etth1` as an sktime data set."""

    _tags = {"name": "etth1", "frequency": "h"}
    function = loaders.load_etth1


class ExchangeRate(_Download):
    """:func:`load_exchange_rate` as an sktime data set."""

    _tags = {"name": "exchange_rate"}
    function = loaders.load_exchange_rate


class Electricity(_Download):
    """:func:`load_electricity` as an sktime data set."""

    _tags = {"name": "electricity", "frequency": "h"}
    function = loaders.load_electricity


class Solar(_Download):
    """:func:`load_solar` as an sktime data set."""

    _tags = {"name": "solar", "frequency": "10min"}
    function = loaders.load_solar


class _Generation(_Download):
    _tags = {"has_nans": True}

    def __init__(self, keep_filled: bool = False) -> None:
        self.keep_filled = keep_filled
        super().__init__()


class France(_Generation):
    """:func:`load_france` as an sktime data set."""

    _tags = {"name": "france", "frequency": "h"}
    function = loaders.load_france


class Germany(_Generation):
    """:func:`load_germany` as an sktime data set."""

    _tags = {"name": "germany", "frequency": "15min"}
    function = loaders.load_germany


@dataclass(repr=False, eq=False)
class NPR(_Dataset):
    """:func:`make_npr` as an sktime data set; seeded by default, so every model gets one draw."""

    _tags = {"name": "npr"}
    function = make_npr

    preset: str = "dynamic"
    n_timepoints: int = 2400
    n_series: int = 10
    n_graphs: int | None = None
    cycle_length: int = 120
    sigma: float = 0.1
    sparsity: float = 0.3
    operator: str = "adjacency"
    rewiring: float = 0.0
    bernoulli_noise: float = 0.0
    random_state: RandomState = 0


@dataclass(repr=False, eq=False)
class Switching(_Dataset):
    """:func:`make_switching` as an sktime data set; seeded by default, like :class:`NPR`."""

    _tags = {"name": "switching"}
    function = make_switching

    n_timepoints: int = 8000
    n_series: int = 12
    n_parents: int = 1
    signed: bool = False
    max_lag: int = 1
    n_graphs: int | None = 6
    mean_duration: float = 150
    strength: float = 0.95
    random_state: RandomState = 0
