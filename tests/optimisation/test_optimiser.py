"""The hand-written steps against torch's own optimisers."""

import pytest
import torch

from sktime_glide.optimisation.optimiser import _MATRIX_RATE, Optimiser

RATE, DECAY = 0.01, 0.1


def two_copies(*shapes):
    generator = torch.Generator().manual_seed(0)
    start = [torch.randn(shape, generator=generator) for shape in shapes]
    return ([torch.nn.Parameter(weight.clone()) for weight in start] for _ in range(2))


def loss(weights, step):
    return sum((weight - 0.3 * step).sin().sum() for weight in weights)


def run(ours, own_weights, theirs, their_weights, steps):
    for step in range(steps):
        ours.step(loss(own_weights, step), RATE)
        for one in theirs:
            one.zero_grad()
        loss(their_weights, step).backward()
        for one in theirs:
            one.step()


def adamw(weights):
    return torch.optim.AdamW(weights, RATE, (0.9, 0.99), weight_decay=DECAY)


def test_adamw():
    own, others = two_copies((4, 3), (5,))
    run(Optimiser(own, DECAY), own, [adamw(others)], others, 30)
    torch.testing.assert_close(own, others, atol=1e-5, rtol=0)


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="torch has Muon from 2.9 on")
@pytest.mark.parametrize("shape", [(8, 8), (4, 12), (12, 4)])
def test_muon_for_matrices_and_adamw_for_the_rest(shape):
    (own, others), (start, _) = (two_copies((5,), shape, shape) for _ in range(2))
    # torch lengthens the steps of tall matrices, and ties the decay to Muon's own rate.
    rate = _MATRIX_RATE * RATE / max(shape[0] / shape[1], 1) ** 0.5
    muon = torch.optim.Muon(others[1:], rate, DECAY * RATE / rate, 0.9, False, ns_steps=3)
    run(Optimiser(own, DECAY, own[1:]), own, [adamw(others[:1]), muon], others, 10)
    torch.testing.assert_close(own[0], others[0], atol=1e-5, rtol=0)
    for ours, theirs, first in zip(own[1:], others[1:], start[1:], strict=True):
        assert (ours - theirs).norm() < 0.03 * (theirs - first).norm()  # torch's is in bfloat16


def test_a_wild_gradient_is_clipped_to_twice_the_usual_norm():
    def after(last):
        weight = torch.nn.Parameter(torch.zeros(3))
        optimiser = Optimiser([weight], DECAY)
        for size in [1.0] * 10 + [last]:
            optimiser.step(size * weight.sum(), RATE)
        return weight

    torch.testing.assert_close(after(1e6), after(2.0))
    assert not torch.allclose(after(1.5), after(2.0))
