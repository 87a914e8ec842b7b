"""The prior's weights, as arrays and as the file that ships in the package."""

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.numpy import save_file

from sktime_glide.prior.config import PriorConfig
from sktime_glide.prior.network import PriorNetwork

SHIPPED = Path(__file__).with_name("prior.safetensors")


def to_arrays(network: PriorNetwork) -> dict[str, np.ndarray]:
    """Return the weights in half precision, in which every prior is kept."""
    return {name: w.detach().cpu().half().numpy() for name, w in network.state_dict().items()}


def from_arrays(config: dict[str, Any], arrays: dict[str, np.ndarray]) -> PriorNetwork:
    """Build a frozen network from its configuration, as JSON gives it, and its weights."""
    fields: dict[str, Any] = {
        key: tuple(item) if isinstance(item, list) else item for key, item in config.items()
    }
    with torch.inference_mode(False):
        network = PriorNetwork(PriorConfig(**fields), torch.Generator()).float()
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    return network.requires_grad_(False)


def write(network: PriorNetwork, path: Path) -> None:
    """Write the weights, with the configuration in the file's header."""
    save_file(to_arrays(network), path, {"config": json.dumps(asdict(network.config))})


def read(path: Path) -> PriorNetwork:
    """Read what :func:`write` wrote."""
    with safe_open(path, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        return from_arrays(json.loads(file.metadata()["config"]), arrays)


@cache
def shipped_prior() -> PriorNetwork:
    """Return the packaged prior. It is shared, so copy it before changing or moving it."""
    return read(SHIPPED)
