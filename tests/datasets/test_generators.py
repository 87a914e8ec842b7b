import numpy as np
import pytest
from sktime.benchmarking.forecasting import ForecastingBenchmark
from sktime.performance_metrics.forecasting import MeanAbsoluteError
from sktime.split import SingleWindowSplitter

from sktime_glide import datasets
from sktime_glide.benchmarking import make_baseline
from sktime_glide.datasets import make_npr, make_switching


def innovations(y, truth, rows):
    return np.array([y.iloc[t] - truth.oracle(t - 1, 1).iloc[0] for t in rows])


@pytest.mark.parametrize("make", [make_npr, make_switching])
def test_seeded(make):
    assert make(random_state=1).equals(make(random_state=1))
    assert not make(random_state=1).equals(make(random_state=2))


def test_npr_follows_algorithm_1():
    y, truth = make_npr(n_graphs=4, cycle_length=40, sigma=0.2, random_state=0, return_truth=True)
    assert y.shape == (2400, 10)
    assert set(y[::40].stack()) == {-1, -0.5, 0.5, 1}
    assert truth.regime[[1, 9, 10, 39, 41]].tolist() == [0, 0, 1, 3, 0]
    assert innovations(y, truth, [t for t in range(400) if t % 40]).std() == pytest.approx(
        0.2, rel=0.05
    )
    graph = truth.graph(5).to_numpy()
    np.testing.assert_allclose(graph, graph.T)
    assert np.mean(graph != 0) <= 0.3
    assert np.abs(np.linalg.eigvalsh(graph)).max() == pytest.approx(1)


def test_npr_options():
    def make(**options):
        return make_npr("static", random_state=0, return_truth=True, **options)

    plain, rewired = (make(rewiring=chance)[1].graph(1) != 0 for chance in (0, 1))
    assert np.count_nonzero(plain) == np.count_nonzero(rewired)
    assert not plain.equals(rewired)
    shocks = innovations(*make(sigma=0, bernoulli_noise=0.2), range(1, 120)).round(9)
    assert set(shocks.ravel()) == {-1, 0, 1}
    assert np.mean(shocks != 0) == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("sparsity", [0, 0.05, 1])
@pytest.mark.parametrize("operator", ["adjacency", "laplacian"])
def test_npr_never_diverges(operator, sparsity):
    y = make_npr(
        operator=operator, sparsity=sparsity, cycle_length=2400, rewiring=0.5, random_state=0
    )
    assert y.abs().max(axis=None) < 50


@pytest.mark.parametrize(
    "options", [{}, {"n_parents": 3, "signed": True, "max_lag": 3, "n_graphs": None}]
)
def test_the_switching_oracle_leaves_only_noise(options):
    y, truth = make_switching(random_state=0, return_truth=True, **options)
    steady = [t for t in range(5, 500) if truth.regime[t] == truth.regime[t - 1]]
    assert innovations(y, truth, steady).std() == pytest.approx(1, rel=0.05)
    switches = np.count_nonzero(np.diff(truth.regime))
    assert 35 < switches < 75
    assert len(set(truth.regime)) == (switches + 1 if options else 6)
    assert (truth.matrices < 0).any() == bool(options)


@pytest.mark.parametrize(
    ("kind", "make"), [(datasets.NPR, make_npr), (datasets.Switching, make_switching)]
)
def test_classes_match_their_functions_and_run_in_a_benchmark(kind, make):
    assert kind().load("y").equals(make(random_state=0))
    dataset = kind(n_timepoints=100).clone()
    benchmark = ForecastingBenchmark()
    benchmark.add_estimator(make_baseline("naive"))
    benchmark.add_task(dataset, SingleWindowSplitter(1), [MeanAbsoluteError()])
    expected = dataset["y"].diff().iloc[-1].abs().mean()
    assert benchmark.run()["MeanAbsoluteError_mean"][0] == pytest.approx(expected)
