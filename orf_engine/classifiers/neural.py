"""Neural networks: scikit-learn's multilayer perceptron, and the extreme learning machine."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import linalg
from sklearn.neural_network import MLPClassifier

from ..errors import OrfError
from ..runtime.blas import single_threaded_blas
from ..runtime.progress import Progress
from .dense import Frame
from .network import LOGISTIC, RELU, Network, activate
from .problem import Fit, Problem
from .search import SEARCH_FOLDS, SEARCH_ROWS, least_squares, search

MAX_WEIGHTS = 10_000_000
_LAYERS = ((25,), (100,), (100, 50))
#: The land-cover recipe, twice and then six times the inputs, is searched too if it has no more weights than this.
_MAX_SEARCHED_WEIGHTS = 100_000
#: Rows in a step of training; more where a cycle would otherwise take more than so many steps.
_BATCH, _MAX_STEPS = 64, 32
#: Training ends after this many cycles in which the loss has not fallen by the tolerance.
_PATIENCE, _TOLERANCE = 20, 1e-4
#: The standard deviations of an ELM neuron's input that are searched.
_ELM_SPREADS = (0.3, 1, 3)
_ELM_COSTS = (1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7)


@single_threaded_blas()
def fit_mlp(problem: Problem, progress: Progress) -> Fit:
    """A perceptron with rectified hidden neurons, trained by Adam."""
    layers = given = problem.options.hidden_layers()
    if layers is None:
        layers = _search_layers(problem.at_most(SEARCH_ROWS), progress.part(0, 0.8))
        progress = progress.part(0.8, 1)
    network, cycles = _perceptron(problem, layers, progress)
    return Fit(network, details={"layers": list(layers), "cycles": cycles, "searched": [] if given else ["layers"]})


@single_threaded_blas()
def fit_elm(problem: Problem, progress: Progress) -> Fit:
    """Fixed random logistic neurons, with output weights by ridge regression (Huang et al. 2006)."""
    frame = Frame.of(problem.features, problem.present, problem.n_classes)
    problem = replace(problem, features=frame.standardised(problem.features))
    neurons, n_features = problem.options.neurons, len(frame.centre)
    rng = np.random.default_rng(problem.seed)
    directions = rng.standard_normal((neurons, n_features)) / np.sqrt(n_features)
    biases = rng.standard_normal(neurons)

    def hidden(spread: float, rows: np.ndarray) -> np.ndarray:
        return activate(spread * (rows @ directions.T) + biases, LOGISTIC)

    def matrix(spread: float, rows: np.ndarray) -> np.ndarray:
        outputs = hidden(spread, rows)
        return outputs @ outputs.T / neurons

    # Ridge regression on the neurons is a least-squares SVM whose kernel is their mean product.
    spread, cost, slope = search(problem, _ELM_SPREADS, _ELM_COSTS, matrix, least_squares, progress.part(0, 0.8))
    weights, intercepts = _ridge(hidden(spread, problem.features), problem.targets(), problem.weights(), neurons / cost)
    layers = [(spread * directions, biases), (slope * weights, slope * intercepts)]
    details = {"neurons": neurons, "spread": spread, "cost": cost, "searched": ["spread", "cost"]}
    return Fit(_network(frame, LOGISTIC, layers), details=details)


def _ridge(
    inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Outputs x inputs coefficients, and intercepts. `inputs` is overwritten."""
    centre, level = weights @ inputs / weights.sum(), weights @ targets / weights.sum()
    inputs -= centre
    inputs *= np.sqrt(weights)[:, None]
    system = inputs.T @ inputs + penalty * np.eye(len(centre))
    coefficients = linalg.cho_solve(linalg.cho_factor(system), inputs.T @ (targets * np.sqrt(weights)[:, None])).T
    return coefficients, level - coefficients @ centre


def _search_layers(problem: Problem, progress: Progress) -> tuple[int, ...]:
    """The layers with the least held-out error; of equals, the smallest."""
    n_features = problem.features.shape[1]
    recipe = (2 * n_features, 6 * n_features)
    candidates = [*_LAYERS, recipe] if _weight_count(problem, recipe) <= _MAX_SEARCHED_WEIGHTS else list(_LAYERS)
    folds, weights = problem.folds(SEARCH_FOLDS), problem.scoring_weights()
    errors = dict.fromkeys(candidates, 0.0)
    for (layers, (train, test)), part in progress.steps([(layers, fold) for layers in candidates for fold in folds]):
        network, _ = _perceptron(problem.take(train), layers, part)
        wrong = network.probabilities(problem.features[test].T).argmax(axis=0) != problem.index[test]
        errors[layers] += weights[test] @ wrong
    return min(candidates, key=errors.__getitem__)


def _perceptron(problem: Problem, layers: tuple[int, ...], progress: Progress) -> tuple[Network, int]:
    """The trained network, and the number of cycles that it took."""
    if (count := _weight_count(problem, layers)) > MAX_WEIGHTS:
        raise OrfError(
            f"These hidden layers need {count:,} weights, and the limit is {MAX_WEIGHTS:,}. Use smaller ones."
        )
    frame = Frame.of(problem.features, problem.present, problem.n_classes)
    perceptron, cycles = train_perceptron(
        replace(problem, features=frame.standardised(problem.features)), layers, progress
    )
    fitted = [(weights.T, biases) for weights, biases in zip(perceptron.coefs_, perceptron.intercepts_, strict=True)]
    if len(problem.present) == 2:  # One logistic output is the softmax of it and zero.
        weights, biases = fitted[-1]
        fitted[-1] = (np.vstack([0 * weights, weights]), np.append(0, biases))
    return _network(frame, RELU, fitted), cycles


def train_perceptron(problem: Problem, layers: tuple[int, ...], progress: Progress) -> tuple[MLPClassifier, int]:
    """Train on standardised rows cycle by cycle, which answers a cancel and gives no convergence warning."""
    options, rng = problem.options, np.random.default_rng(problem.seed)
    features, weights = problem.features.astype(np.float32), problem.weights()
    size = min(len(problem), round(weights.sum()))
    perceptron = MLPClassifier(
        layers,
        learning_rate_init=options.learning_rate,
        beta_1=options.momentum,
        batch_size=min(max(_BATCH, size // _MAX_STEPS), size),
        random_state=np.random.RandomState(problem.seed),
    )
    lowest, improved = np.inf, 0
    for cycle in range(1, options.cycles + 1):
        progress.update(cycle / options.cycles)
        # Rows are drawn by weight, since scikit-learn's perceptron takes weights only from version 1.7.
        rows = np.searchsorted(np.cumsum(weights), (np.arange(size) + rng.random()) / size * weights.sum())
        rows = np.minimum(rows, len(problem) - 1)
        perceptron.partial_fit(features[rows], problem.index[rows], classes=problem.present)
        if perceptron.loss_ < lowest - _TOLERANCE:
            lowest, improved = perceptron.loss_, cycle
        elif cycle - improved >= _PATIENCE:
            break
    return perceptron, cycle


def _weight_count(problem: Problem, layers: tuple[int, ...]) -> int:
    return sum(a * b for a, b in pairwise((problem.features.shape[1], *layers, len(problem.present))))


def _network(frame: Frame, activation: int, layers: list[tuple[np.ndarray, np.ndarray]]) -> Network:
    weights, biases = (tuple(np.ascontiguousarray(layer[part], np.float32) for layer in layers) for part in (0, 1))
    return Network(frame, activation, weights, biases)
