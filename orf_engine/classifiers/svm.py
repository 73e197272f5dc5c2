"""Support vector machines: scikit-learn's, and the least-squares kind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.svm import SVC

from ..runtime.blas import single_threaded_blas
from ..runtime.progress import Progress
from .dense import Frame
from .kernel_machine import Expansion, Kernel, KernelMachine
from .problem import Fit, Problem
from .search import Solver, least_squares, search

#: The gammas that are searched, times the number of features. The linear kernel has nothing to search.
_GAMMAS = {
    "rbf": (0.01, 0.1, 0.3, 1, 3),
    "linear": (1,),
    "polynomial": (0.01, 0.1, 1),
    "sigmoid": (0.001, 0.01, 0.1),
}
_SVM_COSTS = (1, 10, 100, 1e3, 1e4, 1e5)
_LS_SVM_COSTS = (1, 10, 100, 1e3, 1e4, 1e5, 1e6)
#: A high cost on classes that overlap can keep the solver busy for hours, and never wins a search.
_STEPS_PER_ROW = 100


def fit_svm(problem: Problem, progress: Progress) -> Fit:
    """A support vector machine for each pair of classes."""
    return _fit(problem, _SVM_COSTS, _pairwise, progress)


def fit_ls_svm(problem: Problem, progress: Progress) -> Fit:
    """A least-squares support vector machine for each class against the rest."""
    return _fit(problem, _LS_SVM_COSTS, least_squares, progress)


@single_threaded_blas()
def _fit(problem: Problem, costs: Sequence[float], solve: Solver, progress: Progress) -> Fit:
    options = problem.options
    frame = Frame.of(problem.features, problem.present, problem.n_classes)
    problem = replace(problem, features=frame.standardised(problem.features))
    gammas = [options.gamma] if options.gamma else [gamma / len(frame.centre) for gamma in _GAMMAS[options.kernel]]
    kernels = [Kernel(options.kernel, gamma, options.degree) for gamma in gammas]
    costs = [options.cost] if options.cost else costs
    kernel, cost, slope = search(problem, kernels, costs, Kernel.matrix, solve, progress.part(0, 0.8))
    similarity = kernel.matrix(problem.features)
    progress.check()
    used, expansion = solve(similarity, problem, cost)
    details = {"kernel": kernel.name, "cost": cost, "gamma": kernel.gamma, "vectors": len(used)}
    details["searched"] = [name for name, tried in (("cost", costs), ("gamma", gammas)) if len(tried) > 1]
    if kernel.name == "polynomial":
        details["degree"] = kernel.degree
    return Fit(KernelMachine(frame, kernel, problem.features[used], expansion.times(slope)), details=details)


class _BoundedSVC(SVC):
    def _warn_from_fit_status(self) -> None:
        """Stopping at the step limit is intended. A warning filter would be shared by every thread in QGIS."""


def _pairwise(similarity: np.ndarray, problem: Problem, cost: float) -> tuple[np.ndarray, Expansion]:
    weights = problem.weights()
    rows, count = np.flatnonzero(weights), len(problem.present)
    if len(rows) < len(problem):
        similarity = similarity[np.ix_(rows, rows)]
    machine = _BoundedSVC(C=cost, kernel="precomputed", max_iter=_STEPS_PER_ROW * max(len(rows), 1000), random_state=0)
    machine.fit(similarity, problem.index[rows], weights[rows])
    # libsvm lists the vectors class by class, with a signed coefficient against each of the other classes.
    owner = np.repeat(np.arange(count), machine.n_support_)
    coefficients = np.zeros((len(owner), count))
    coefficients[owner[:, None] != np.arange(count)] = np.abs(machine.dual_coef_).T.ravel()
    intercepts = np.zeros((count, count))
    # With two classes, scikit-learn turns the sign so that positive means the second.
    intercepts[np.triu_indices(count, 1)] = -machine.intercept_ if count == 2 else machine.intercept_
    bounds = np.searchsorted(owner, np.arange(count + 1))
    return rows[machine.support_], Expansion(np.ascontiguousarray(coefficients.T), intercepts - intercepts.T, bounds)
