from types import SimpleNamespace

import pytest
import torch

from sktime_glide.prior.levels import KNOTS
from sktime_glide.training.share import Trial

COUNT = 6000


def share(truth, horizons):
    """The share of a training that moves a standard normal forecast up by one."""
    normal = torch.tensor(KNOTS).float().expand(COUNT, -1)
    network = SimpleNamespace(
        pretrained=lambda: normal, decoder=lambda: normal + 1, share=torch.zeros(1)
    )
    noise = torch.randn(COUNT, generator=torch.Generator().manual_seed(0))
    Trial(network, SimpleNamespace(inputs=(), truth=truth + noise, weight=1)).set_share(horizons)
    return float(network.share)


@pytest.mark.parametrize("horizons", [5, 500])
@pytest.mark.parametrize("best", [0, 0.3, 1])
def test_held_out_rows_that_agree_decide_the_share(best, horizons):
    assert share(best, horizons) == pytest.approx(best, abs=0.06)


def test_where_they_disagree_a_longer_table_earns_more():
    swings = 0.5 + torch.tensor([2.0, -2]).repeat(3).repeat_interleave(COUNT // 6)
    assert share(swings, 5) < 0.3 and share(swings, 500) > 0.75
