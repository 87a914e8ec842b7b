import os
from pathlib import Path

import pytest
import torch

os.environ["MPLBACKEND"] = "Agg"
# Tests run on several workers, and their tensors are too small to gain from threads.
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public tables, which are not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data tables are not beside this checkout")
    return folder
