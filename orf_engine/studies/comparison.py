"""Several classifiers on the same validation folds."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..accuracy.matrix import ErrorMatrix
from ..accuracy.paired import Difference, Interval, Trials, holm
from ..accuracy.splits import Scheme, Split
from ..classifiers import load_classifier
from ..errors import OrfError
from ..model.model import Model, Recipe
from ..model.training import Labelled, fit_model
from ..options.classifier import TITLES
from ..runtime.blas import single_threaded_blas
from ..runtime.progress import Notes, Progress
from ..runtime.threads import thread_count, thread_map
from ..runtime.wording import percent

#: The speed of mapping is the best of so many timings, on a block of about this many values.
_TIMINGS, _TIMED_VALUES = 3, 1 << 18
#: Each running fold holds its own copies of the spectra. Further threads work within the folds.
_MOST_AT_ONCE = 5


@dataclass(frozen=True, eq=False)
class ClassifierScore:
    """How one classifier did."""

    recipe: Recipe
    predicted: np.ndarray
    matrix: ErrorMatrix
    accuracy: Interval
    kappa: Interval
    train_seconds: float  # for one fold, with any search
    pixels_per_second: float  # on one thread

    @property
    def name(self) -> str:
        return self.recipe.classifier.classifier


@dataclass(frozen=True, eq=False)
class Comparison:
    """The classifiers, the most accurate first."""

    entries: list[ClassifierScore]
    #: For each pair of names, the more accurate first. The p-values allow for the number of pairs.
    differences: dict[tuple[str, str], Difference]
    trials: Trials


class _Run(NamedTuple):
    """One classifier on one fold. Only its first fold keeps the model, and what it had to say."""

    predicted: np.ndarray
    seconds: float
    model: Model | None = None
    notes: Sequence[tuple[Callable[[str], None], str]] = ()  # each with the function that logs it


def compare(
    data: Labelled, scheme: Scheme, recipes: Sequence[Recipe], folds: int, threads: int | None, progress: Progress
) -> Comparison:
    """Cross-validate each recipe. Screening, preparation and searches see only the training part of a fold."""
    trials = trials_of(data, scheme, folds, recipes[0].seed)
    models: list[Model] = []
    runs: list[list[_Run]] = []
    with single_threaded_blas():
        for run in _run_folds(data, recipes, trials.splits, threads, progress):
            if run.model is not None:
                models.append(run.model)
                runs.append([])
            runs[-1].append(run)
            for log, text in run.notes:
                log(text)
    # Mapping is timed once no fold is running.
    entries = [_score(data, model, some, trials) for model, some in zip(models, runs, strict=True)]
    for entry in entries:
        progress.info(f"{TITLES[entry.name]}: {percent(entry.accuracy.value)}.")
    entries.sort(key=lambda entry: -entry.accuracy.value)
    pairs = {(a.name, b.name): trials.difference(a.predicted, b.predicted) for a, b in combinations(entries, 2)}
    return Comparison(entries, holm(pairs), trials)


def trials_of(data: Labelled, scheme: Scheme, folds: int, seed: int) -> Trials:
    """Make folds that test only the classes that they train on. Raises OrfError if nothing can be tested."""
    index = data.index
    learnable = [(train, test[np.isin(index[test], index[train])]) for train, test in scheme.folds(folds, seed)]
    splits = [(train, test) for train, test in learnable if len(test)]
    if not splits:
        raise OrfError("Nothing can be held out for testing: each class needs at least two separate groups or areas.")
    return Trials(scheme, len(data.classes), splits, seed)


def _run_folds(
    data: Labelled, recipes: Sequence[Recipe], splits: Sequence[Split], threads: int | None, progress: Progress
) -> Iterator[_Run]:
    """Each recipe on each split, in that order. They run side by side, since much of a fit uses only one thread."""
    tasks = [(recipe, number) for recipe in recipes for number in range(len(splits))]
    at_once = min(thread_count(threads), len(tasks), _MOST_AT_ONCE)
    threads_of_each = math.ceil(thread_count(threads) / at_once)
    for recipe in recipes:
        load_classifier(recipe.classifier.classifier)

    def run(task: tuple[Recipe, int]) -> _Run:
        recipe, number = task
        train, test = splits[number]
        notes: Notes = []
        start = time.perf_counter()
        model = fit_model(data.take(train), recipe, threads_of_each, progress.holding_back(notes))
        seconds = time.perf_counter() - start
        predicted = model.predict(data.spectra.values[test])
        return _Run(predicted, seconds) if number else _Run(predicted, seconds, model, notes)

    return thread_map(run, tasks, at_once, progress)


def _score(data: Labelled, model: Model, runs: list[_Run], trials: Trials) -> ClassifierScore:
    predicted = np.concatenate([run.predicted for run in runs])
    # The first fold also pays for compiling.
    seconds = float(np.median([run.seconds for run in runs[1:] or runs]))
    speed = max(_mapping_speed(model, data.spectra.values[trials.splits[0][1]]) for _ in range(_TIMINGS))
    figures = trials.matrix(predicted), trials.accuracy(predicted), trials.kappa(predicted)
    return ClassifierScore(model.recipe, predicted, *figures, seconds, speed)


def _mapping_speed(model: Model, values: np.ndarray) -> float:
    """Pixels a second, with these spectra standing in for an image."""
    rows = np.arange(max(256, min(4096, _TIMED_VALUES // values.shape[1]))) % len(values)
    block = model.in_training_units(values[rows].T[model.preparation.columns])
    start = time.perf_counter()
    model.block_probabilities(block, winner_only=True)
    return len(rows) / (time.perf_counter() - start)
