"""The parts of a predictor that are settled before its network is trained."""

import copy
from dataclasses import replace

import numpy as np
import torch

from sktime_glide.graphs.edges import Edges
from sktime_glide.graphs.static import DENSE_GRAPHS, dense_graph, neighbour_graph, random_graph
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.graph_stage import whiten
from sktime_glide.model.paper import PaperPredictor
from sktime_glide.model.predictor import Predictor
from sktime_glide.model.prior_stage import fitted_references
from sktime_glide.model.proposals import PROPOSALS
from sktime_glide.model.rows import Source
from sktime_glide.preprocessing.scaling import location_and_scale
from sktime_glide.prior.network import PriorNetwork
from sktime_glide.references import regression
from sktime_glide.training.shares import GRAPH_SHARE
from sktime_glide.training.split import Split
from sktime_glide.training.switching import choose_trailing_lags, fit_trailing_graph

NEWCOMER_SHARE = 0.15  # a series with values in less of the graph's rows still seeks neighbours
MOST_LOCAL_COVARIATES, LEAST_EFFECT = 16, 0.002  # the least share of all covariates' effects


def on_device(prior: PriorNetwork, device: torch.device) -> PriorNetwork:
    """Return the prior on a device, leaving the shared one where it is."""
    return prior if device.type == "cpu" else copy.deepcopy(prior).to(device)


def static_graph(
    config: ModelConfig, source: Source, choice: str | Edges | None, stop: int
) -> tuple[Edges | None, np.ndarray]:
    """Return the static graph of the rows before ``stop``, and the series too new to have edges."""
    rows = source.before(config, stop, config.graph_memory)
    n = len(rows.values)
    settled = np.zeros(n, bool)
    if choice is None or isinstance(choice, Edges):
        return choice, settled
    if choice == "random":
        return random_graph(n, config.n_neighbors, config.seed), settled
    if choice in DENSE_GRAPHS:
        return dense_graph(choice, rows.values), settled
    *_, innovations, seen = whiten(config, source, rows)
    late = (seen[:n].mean(1) < NEWCOMER_SHARE) & config.use_prior
    return neighbour_graph(innovations[:n], seen[:n], config.n_neighbors), late


def _covariates_that_matter(config: ModelConfig, source: Source, origin: int) -> list[int]:
    """Return the known covariates that the long regression uses, so that no useless one is read."""
    if not config.known:
        return []
    fits = zip(config.references, fitted_references(config, source, origin, True), strict=True)
    fitted = next(fit for maker, fit in fits if isinstance(maker, regression.Maker))
    shares = fitted.covariate_shares(len(config.known))
    strongest = np.argsort(-shares)[:MOST_LOCAL_COVARIATES]
    return sorted(strongest[shares[strongest] > LEAST_EFFECT].tolist())


def prepare(
    config: ModelConfig,
    static: Edges | None,
    newcomers: np.ndarray,
    prior: PriorNetwork,
    source: Source,
    split: Split,
    device: torch.device,
    generator: torch.Generator,
) -> Predictor:
    """Return a predictor with its graphs and no local network. None has seen a held-out row."""
    config = replace(config, local_covariates=_covariates_that_matter(config, source, split.row))
    predictor = (Predictor if config.use_prior else PaperPredictor)(
        config=config,
        prior=on_device(prior, device) if config.use_prior else None,
        local=None,
        lagged=None,
        static=static,
        newcomers=newcomers,
        graph_shares=np.full((len(newcomers), len(PROPOSALS)), GRAPH_SHARE),
        local_share=0.0,
        typical=np.array(location_and_scale(source.buffer.values)),
        device=device,
    )
    if config.dynamic_graph == "lagged" and (
        lags := choose_trailing_lags(predictor, source, split.older)
    ):
        lagged = fit_trailing_graph(predictor, source, split.older, lags, generator)
        return replace(predictor, config=replace(config, trailing_lags=lags), lagged=lagged)
    return predictor
