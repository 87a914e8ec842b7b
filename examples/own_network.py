"""GLIDELayer in a torch network of one's own."""

import torch
from torch import nn

from sktime_glide.datasets import make_switching
from sktime_glide.nn import GLIDELayer, LocalGraph


class Network(nn.Module):
    """Reads (batch, series, time) and forecasts the next row."""

    def __init__(self, static, window):
        super().__init__()
        self.register_buffer("static", static)
        self.dynamic = LocalGraph(len(static))
        self.layers = GLIDELayer(window, 32, path_order=2)
        self.head = nn.Linear(32, 1)

    def forward(self, x):
        """Return (batch, series)."""
        return self.head(self.layers(x, self.static, self.dynamic(x))).squeeze(-1)


torch.manual_seed(0)
y, truth = make_switching(
    n_timepoints=500, n_series=5, n_graphs=1, random_state=0, return_truth=True
)
windows = torch.tensor((y / y.std()).to_numpy()).float().unfold(0, 9, 1)
network = Network(torch.tensor(truth.graph(0).to_numpy()).float(), window=8)
optimiser = torch.optim.Adam(network.parameters(), 0.01)
for step in range(101):
    loss = (network(windows[..., :-1]) - windows[..., -1]).abs().mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if step % 50 == 0:
        print(f"step {step}: training error {loss.item():.3f}")
