"""Selecting features from labelled spectra, and measuring them on spectra that the selection never saw."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..accuracy.paired import Trials
from ..accuracy.splits import Split, stratified_rows
from ..classifiers import fit_classifier
from ..errors import OrfError
from ..model.model import Recipe
from ..model.training import Labelled, set_aside
from ..options.classifier import ClassifierOptions
from ..preparation.feature_set import MAX_BANDS, FeatureSet, Projection, Units, digest_of
from ..preparation.filters import Axis
from ..preparation.pipeline import Steps, fit_preparation
from ..runtime.progress import Progress
from ..selection import select
from ..selection.task import Features, Selection, Task, evenly_spaced, feature_table

#: A selection, and each classifier that measures one, sees a stratified sample of at most this many spectra.
MAX_ROWS = 5000
_MAX_TEST_ROWS = 10_000  # in all folds together
_CURVE_COUNTS = (1, 2, 3, 5, 10, 20, 40)
CURVE_TREES = 40  # the curve takes most of the fits, and needs only to show a trend
#: Evolved features are also measured by the classifiers of the study that introduced them.
_JUDGES = {"gp": ("rf", "ls-svm", "elm")}
DEFAULT_JUDGE = ClassifierOptions().classifier


class SubsetScore(NamedTuple):
    """One set of features under one classifier."""

    kind: str  # chosen, even (as many evenly spaced bands) or all
    size: int = 0  # 0 for as many as the method itself chose in each fold
    classifier: str = DEFAULT_JUDGE


@dataclass(frozen=True, eq=False)
class OuterValidation:
    """The outer cross-validation."""

    trials: Trials
    predicted: dict[SubsetScore, np.ndarray]  # the entries that every fold has
    features: list[Features]  # chosen in each fold

    @property
    def counts(self) -> list[int]:
        """The number of features that each fold chose."""
        return [len(subset.weights if isinstance(subset, Projection) else subset) for subset in self.features]


class SelectionStudy:
    """One method on one set of labelled spectra. The steps do not learn from the values, so all folds share them."""

    def __init__(
        self, data: Labelled, steps: Steps, method: str, count: int, seed: int, threads: int | None, progress: Progress
    ) -> None:
        data = replace(data, spectra=data.spectra.without_extras())  # A model keeps those beside any selection.
        self.data, self.steps, self.method = data, steps, method
        self._count, self._seed, self._threads = count, seed, threads
        self._sample = data.take(stratified_rows(data.index, MAX_ROWS, seed))
        self._preparation = fit_preparation(steps, self._sample.spectra, progress)
        self.bands = self._preparation.features
        if len(self.bands) > MAX_BANDS:
            raise OrfError(
                f"There are {len(self.bands):,} bands, and at most {MAX_BANDS:,} are allowed. Drop some ranges."
            )
        self._kept = self._sample.spectra.take_bands(self._preparation.columns)
        self._units = Units(1.0, False) if steps.brightness or steps.continuum else Units.of(self._kept)
        self._order = Axis.of(self.bands).order

    def prepared_sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows x prepared bands in the user's units, and the class of each row."""
        return self._preparation.table(self._sample.spectra.values), self._sample.index

    def choose(self, progress: Progress) -> tuple[Selection, FeatureSet]:
        """The selection from all the data, and its features as a file keeps them."""
        selection = select(self.method, self._task(np.arange(len(self.data)))[0], progress)
        chosen = FeatureSet(self.method, self.bands, self._units, digest=digest_of(self._kept.values))
        if isinstance(features := selection.features, Projection):
            return selection, replace(chosen, projection=features)
        return selection, replace(chosen, formulas=features)

    def validate(self, folds: int, count: int, progress: Progress) -> OuterValidation | None:
        """Repeat the selection in each fold; `count` is a number of features to add to the curve.

        None if nothing can be held out.
        """
        if not (splits := self._splits(folds)):
            return None
        predicted, features = defaultdict(list), []
        for (train, test), part in progress.quiet().steps(splits):
            task, classes = self._task(train)
            selection = select(self.method, task, part.part(0, 0.4))
            features.append(selection.features)
            held, answers = self._prepared(test), {}
            for (entry, subset), step in part.part(0.4, 1).steps(self._entries(selection, count)):
                key = (entry.classifier, len(subset.weights) if isinstance(subset, Projection) else subset)
                if key not in answers:
                    answers[key] = classes[self._predict(task, subset, entry, held, step)]
                predicted[entry].append(answers[key])
        trials = Trials(self.data.scheme, len(self.data.classes), splits, self._seed)
        whole = {entry: np.concatenate(parts) for entry, parts in predicted.items() if len(parts) == len(splits)}
        return OuterValidation(trials, whole, features)

    def _splits(self, folds: int) -> list[Split]:
        """Folds that test only classes that they train on; a large data set is tested on a uniform sample."""
        index, splits = self.data.index, []
        sampled = np.random.default_rng(self._seed).permutation(len(index)) < _MAX_TEST_ROWS
        for train, test in self.data.scheme.folds(folds, self._seed):
            test = test[sampled[test] & np.isin(index[test], index[train])]
            if len(test) and np.ptp(index[train]):
                splits.append((train, test))
        return splits

    def _task(self, rows: np.ndarray) -> tuple[Task, np.ndarray]:
        """The task on a sample of these rows without the very noisy ones, and the class that each index stands for."""
        rows = rows[stratified_rows(self.data.index[rows], MAX_ROWS, self._seed)]
        rows = rows[~set_aside(self.data.take(rows), Recipe(steps=self.steps))]
        classes, index = np.unique(self.data.index[rows], return_inverse=True)
        groups = self.data.scheme.groups[rows]
        return Task(self._prepared(rows), index, groups, self._order, self._count, self._seed, self._threads), classes

    def _prepared(self, rows: np.ndarray) -> np.ndarray:
        return self._preparation.table(self.data.spectra.values[rows]) / np.float32(self._units.divisor)

    def _entries(self, selection: Selection, count: int) -> list[tuple[SubsetScore, Features | None]]:
        """What one fold measures. None stands for all bands."""
        entries: list[tuple[SubsetScore, Features | None]] = []
        for classifier in (DEFAULT_JUDGE, *_JUDGES.get(self.method, ())):
            entries += [
                (SubsetScore("chosen", 0, classifier), selection.features),
                (SubsetScore("all", 0, classifier), None),
            ]
        entries.insert(2, (SubsetScore("even"), evenly_spaced(self._order, selection.count)))
        for n in sorted({*_CURVE_COUNTS, count}):
            if n <= selection.most:
                entries += [
                    (SubsetScore("chosen", n), selection.best(n)),
                    (SubsetScore("even", n), evenly_spaced(self._order, n)),
                ]
        return entries

    def _predict(
        self, task: Task, features: Features | None, entry: SubsetScore, held: np.ndarray, progress: Progress
    ) -> np.ndarray:
        known, held = (table if features is None else feature_table(features, table) for table in (task.values, held))
        fit = fit_classifier(
            ClassifierOptions(trees=CURVE_TREES) if entry.size else ClassifierOptions(classifier=entry.classifier),
            known,
            task.index,
            int(task.index.max()) + 1,
            groups=task.groups,
            seed=self._seed,
            threads=self._threads,
            progress=progress,
        )
        return fit.predictor.probabilities(np.ascontiguousarray(held.T), winner_only=True).argmax(axis=0)
