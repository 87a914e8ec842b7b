"""What of a forecaster is saved, and how a bare instance takes it back."""

from typing import Any

from sktime_glide.forecasting.adapter import PretrainAdapter
from sktime_glide.storage import state as saved

# The attributes that hold what `fit` learned, by their names in the saved format.
_PARTS = {"model": "_model", "horizon": "_horizon", "capacity": "_capacity"}
ATTRIBUTES = (*_PARTS.values(), "_store", "pretrained_")  # what the state describes


def to_state(forecaster: Any) -> dict[str, Any]:
    """Describe a forecaster by JSON values and, under "arrays", NumPy arrays."""
    parts, fitted = {}, ()
    if isinstance(forecaster, PretrainAdapter) and forecaster._pretrained is not None:
        parts["pretrained"] = forecaster._pretrained
    if forecaster.is_fitted:
        parts |= {name: getattr(forecaster, attribute) for name, attribute in _PARTS.items()}
        fitted = forecaster._store, forecaster._interface_state()  # type: ignore[assignment]
    given = forecaster.get_params(deep=False), forecaster.get_config()
    return saved.to_state(saved.Contents(*given, parts, *fitted))


def restore(forecaster: Any, state: dict[str, Any]) -> Any:
    """Make a bare instance into the forecaster that ``state`` describes."""
    parameters, config, parts, store, interface = saved.from_state(state)
    with saved.reporting_damage():
        forecaster.__init__(**parameters)
        forecaster.set_config(**config)
        if store is not None:
            vars(forecaster).update({attribute: parts[name] for name, attribute in _PARTS.items()})
            forecaster._restore_interface(store.layout.columns, **(interface or {}))
            forecaster._hold(store)
        if "pretrained" in parts:
            forecaster._restore_pretrained(parts["pretrained"])
    return forecaster
