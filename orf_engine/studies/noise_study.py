"""The noise study: how the accuracy of several classifiers changes as more spectra get noise."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..accuracy.matrix import ErrorMatrix
from ..accuracy.paired import Difference, Interval, Trials, equalised_loss, holm
from ..accuracy.splits import Split
from ..classifiers import load_classifier
from ..model.adaptation import Profile, adapt
from ..model.model import Model, Recipe
from ..model.training import Labelled, fit_model
from ..options.noise_study import OUR_DEFAULT, NoiseStudyOptions
from ..runtime.progress import Progress
from ..runtime.threads import thread_map
from ..spectra.core import Spectra
from ..spectra.noise import Noise, wrong_labels

#: A classifier's name and the percentage of spectra with noise.
Case = tuple[str, float]


class Run(NamedTuple):
    """One case on one split."""

    predicted: np.ndarray  # for the test rows
    training: np.ndarray  # the error matrix of the training rows, as the classifier was given them
    oob_error: float | None


@dataclass(frozen=True, eq=False)
class CaseResult:
    """One case over all the splits."""

    accuracy: Interval
    kappa: Interval
    training: ErrorMatrix
    oob_accuracy: float | None
    equalised_loss: float
    change: Difference | None  # from the same classifier without noise
    lead: Difference | None  # over the baseline classifier under the same noise


@dataclass(frozen=True, eq=False)
class Findings:
    """The study of one data set."""

    outcomes: dict[Case, CaseResult]
    trials: Trials


@dataclass(frozen=True, eq=False)
class NoiseExperiment:
    """A design that can be run on any number of data sets."""

    job: NoiseStudyOptions
    recipes: Mapping[str, Recipe]
    levels: tuple[float, ...]  # ascending from 0

    @classmethod
    def of(cls, job: NoiseStudyOptions) -> NoiseExperiment:
        """Our default gets every remedy for noise, and the other classifiers none."""
        recipes = {
            name: Recipe.of(job)
            if name == OUR_DEFAULT
            else Recipe.of(job, classifier=name, recipe="published", screen_noise=False)
            for name in job.classifiers
        }
        return cls(job, recipes, tuple(sorted({0.0, *job.levels})))

    @property
    def baseline(self) -> str:
        """The classifier that the others are tested against."""
        return "rf" if "rf" in self.recipes else next(iter(self.recipes))

    def run(self, data: Labelled, progress: Progress) -> Findings:
        """Every case on the same splits, with the same noisy spectra for every classifier."""
        job = self.job
        seeds = np.random.default_rng(job.seed).integers(2**31, size=job.repeats).tolist()
        splits = [data.scheme.holdout(job.test_share / 100, seed) for seed in seeds]
        tasks = [(name, split, seed) for split, seed in zip(splits, seeds, strict=True) for name in self.recipes]
        for recipe in self.recipes.values():
            load_classifier(recipe.classifier.classifier)
        silent = Progress(cancelled=progress.cancelled)
        done = thread_map(lambda task: self._run_levels(data, *task, silent), tasks, job.threads, progress)
        runs: dict[Case, list[Run]] = {}
        for (name, _, _), case_runs in zip(tasks, list(done), strict=True):
            for level, run in zip(self.levels, case_runs, strict=True):
                runs.setdefault((name, level), []).append(run)
        trials = Trials(data.scheme, len(data.classes), splits, job.seed)
        return Findings(self._outcomes(runs, trials), trials)

    def noisy(self, data: Labelled, level: float, rng: np.random.Generator) -> Labelled:
        """The data with noise on this percentage of the spectra. Extra and dropped bands play no part."""
        if not level:
            return data
        if self.job.noise == "labels":
            return replace(data, index=wrong_labels(data.index, np.unique(data.index), level / 100, rng)[0])
        values = data.spectra.values.copy()
        kept = self.recipes[self.baseline].steps.kept(data.spectra.bands) & data.spectra.bands.spectral
        noise = Noise.of(self.job.noise, self.job, values[:, kept])
        values[:, kept] = noise.add(values[:, kept], level / 100, rng)[0]
        return data.with_values(values)

    def _run_levels(self, data: Labelled, name: str, split: Split, seed: int, progress: Progress) -> list[Run]:
        recipe, noise_on = replace(self.recipes[name], seed=seed), self.job.noise_on
        runs = []
        for level in self.levels:
            if not level or noise_on != "test":
                training = self.noisy(data.take(split[0]), level, np.random.default_rng([seed, 0]))
                model = fit_model(training, recipe, 1, progress)
                fitted = ErrorMatrix.of(model.predict(training.spectra.values), training.index, len(data.classes))
            test_level = 0 if noise_on == "training" else level
            test = self.noisy(data.take(split[1]), test_level, np.random.default_rng([seed, 1])).spectra
            used = _adapted(model, test, progress) if test_level and name == OUR_DEFAULT else model
            runs.append(Run(used.predict(test.values), fitted.counts, model.fit.oob_error))
        return runs

    def _outcomes(self, runs: Mapping[Case, list[Run]], trials: Trials) -> dict[Case, CaseResult]:
        predicted = {case: np.concatenate([run.predicted for run in case_runs]) for case, case_runs in runs.items()}

        def against(references: Mapping[Case, Case]) -> dict[Case, Difference]:
            pairs = {case: other for case, other in references.items() if case != other}
            return holm({case: trials.difference(predicted[case], predicted[other]) for case, other in pairs.items()})

        changes = against({(name, level): (name, 0.0) for name, level in runs})
        leads = against({(name, level): (self.baseline, level) for name, level in runs})
        accuracy = {case: trials.accuracy(answers) for case, answers in predicted.items()}
        outcomes = {}
        for case, case_runs in runs.items():
            errors = [run.oob_error for run in case_runs if run.oob_error is not None]
            outcomes[case] = CaseResult(
                accuracy[case],
                trials.kappa(predicted[case]),
                ErrorMatrix(np.sum([run.training for run in case_runs], axis=0)),
                1 - float(np.mean(errors)) if errors else None,
                equalised_loss(accuracy[case].value, accuracy[case[0], 0.0].value),
                changes.get(case),
                leads.get(case),
            )
        return outcomes


def _adapted(model: Model, test: Spectra, progress: Progress) -> Model:
    """The model as `orf predict` would use it on these spectra, whose labels it does not see."""
    profile = Profile.of(Spectra(test.values, test.bands))
    return adapt(model, profile, force=True, threads=1, progress=progress).model
