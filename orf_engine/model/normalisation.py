"""Relative radiometric normalisation: a gain and offset a band that bring one date of some ground to another.

They are fitted to the pixels that did not change, which the iteratively reweighted multivariate alteration detection
finds (IR-MAD; Canty and Nielsen 2008). See docs/methods/adaptation.md.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..accuracy.matrix import ErrorMatrix
from ..accuracy.splits import stratified_rows
from ..preparation.components import principal_components
from .augmentation import mixed
from .model import Model, TrainingSample

#: Two images show the same ground if their detail correlates this well.
SAME_GROUND = 0.1
#: Change is looked for in this many principal components of each date.
_COMPONENTS = 12
_ITERATIONS = 20
_FEWEST_PLACES = 10 * _COMPONENTS
#: A class with this share of the unchanged ground can pull the lines its way.
_LEANT_ON = 0.15
#: A correction is judged at so many places of each class: those that were most like its training spectra.
_WITNESSES = 120
#: A fit is clearly better than another if it takes away this much more of their distance from the training spectra.
_CLEAR = 0.2
#: Two maps with a lower kappa agree no better than chance.
_BEYOND_CHANCE = 0.1
#: Ground that is none of the classes, such as a lake's banks, has a say if it is this share of the places.
_SOME_BANKS = 0.1


class Pair(NamedTuple):
    """The same places on two dates: places x the bands that a model reads, finite and in its unit."""

    old: np.ndarray
    new: np.ndarray
    date: str | None  # of the old one


class Lines(NamedTuple):
    """`gain * new + offset` has the radiometry of the old date."""

    gain: np.ndarray
    offset: np.ndarray

    def __call__(self, new: np.ndarray) -> np.ndarray:
        """Correct spectra x bands."""
        return np.asarray(new * self.gain + self.offset)


class Trial(NamedTuple):
    """The corrections that could not be ruled out."""

    lines: list[Lines]  # first the one that leaves most change in the map
    is_shown: bool  # whether that one did better than none
    residuals: np.ndarray  # what still differs after it, at the places that keep their class


def try_correction(model: Model, pair: Pair) -> Trial | None:
    """The corrections that fit best, or None if the new date is plainly better left as it is.

    A correction must pass two tests, since each alone can be fooled. Squeezing an image into one class brings it nearer
    to the training spectra, and hiding an outbreak brings its map nearer to the old one.
    """
    old, new, _ = pair
    before = model.winners(old)
    known = model.novelty.score(old.T) <= 1
    if not known.any():
        return None
    ratio_of = _distance_ratio(
        model.read_sample, model.spectra_of(old[known]), model.spectra_of(new[known]), before[known]
    )
    banks = ~known if np.mean(~known) > _SOME_BANKS else None

    def agreement(values: np.ndarray) -> float:
        return ErrorMatrix.of(model.winners(values[known]), before[known], len(model.classes)).kappa

    def banks_ratio(lines: Lines) -> float:
        """How far the ground that is none of the classes is left from its old self, over how far it is as it is."""
        if banks is None:
            return 1.0
        corrected, as_it_is = (
            np.median(np.abs(values - old)[banks][:, model.read_bands.spectral]) + 1e-30 for values in (lines(new), new)
        )
        return float(corrected / as_it_is)

    candidates = candidate_lines(model.spectra_of(old), model.spectra_of(new), before)
    tried = [_Tried(lines, ratio_of(lines), banks_ratio(lines), agreement(lines(new))) for lines in candidates]
    tried = [each for each in tried if each.agreement > _BEYOND_CHANCE and each.banks < 1 + _CLEAR]
    best = min([1.0, *(each.ratio for each in tried)])
    close = [each for each in tried if each.ratio <= best + _CLEAR]
    close = [each for each in close if each.banks < _CLEAR] or close  # Banks that did not change at all can decide.
    if not close:
        return None
    close.sort(key=attrgetter("agreement"))
    first = close[0]
    rise = close[-1].agreement - agreement(new)
    if model.recipe.relit and rise < _BEYOND_CHANCE:  # It has learnt to read through other light, and here it does.
        return None
    # A line passes through any two classes, however they changed. It takes a third kind of ground to test it.
    is_tested = len(np.unique(before[known])) > 2
    if model.recipe.relit:  # If it knows the ground as it is, more than the light has changed.
        is_tested &= bool(np.mean(model.recognise(new[known].T).novelty > 1) > _CLEAR)
    is_tested |= first.banks < 1 - _CLEAR
    is_shown = is_tested and best < 1 - _CLEAR and rise >= 0
    corrected = first.lines(new)
    residuals = model.spectra_of(corrected - old)[model.winners(corrected) == before]
    return Trial([each.lines for each in close], is_shown, residuals)


class _Tried(NamedTuple):
    lines: Lines
    ratio: float  # of the distance from the training spectra, to that without a correction
    banks: float  # the same for the distance of the banks from their old selves
    agreement: float  # the kappa of its map with the old date's


def candidate_lines(old: np.ndarray, new: np.ndarray, classes: np.ndarray) -> list[Lines]:
    """Fit the corrections worth trying to finite places x bands, given their classes on the old date.

    Where most of a class has changed alike, as in an outbreak, IR-MAD takes that for radiometry. So it is also run
    without each class that it leant on.
    """
    old, new = old.astype(float), new.astype(float)
    old_scores, new_scores = _scores(old), _scores(new)
    weights = no_change_probability(old_scores, new_scores)
    found = [_reduced_major_axis(old, new, weights)]
    for leant_on in np.flatnonzero(np.bincount(classes, weights) > _LEANT_ON * weights.sum()):
        if (rest := classes != leant_on).sum() >= _FEWEST_PLACES:
            weights = no_change_probability(old_scores[rest], new_scores[rest])
            found.append(_reduced_major_axis(old[rest], new[rest], weights))
    return found


def _reduced_major_axis(old: np.ndarray, new: np.ndarray, weights: np.ndarray) -> Lines:
    """The lines that give each band the old date's weighted mean and spread."""
    weights = weights / weights.sum()
    old_mean, new_mean = weights @ old, weights @ new
    old_variance, new_variance = weights @ np.square(old - old_mean), weights @ np.square(new - new_mean)
    gain = np.sqrt((old_variance + 1e-30) / (new_variance + 1e-30)).clip(1e-3, 1e3)
    return Lines(gain, old_mean - gain * new_mean)


def _distance_ratio(
    sample: TrainingSample, old: np.ndarray, new: np.ndarray, classes: np.ndarray
) -> Callable[[Lines], float]:
    """How far a correction leaves the labelled kinds of ground from the training spectra, over how far they are as is.

    A place is as far as the nearest spectrum of any class or mixture, so that real change costs nothing. It is measured
    in the unit of whichever date makes it farther, so that squeezing an image into one class gains nothing.
    """
    bands = slice(None, None, 1 + old.shape[1] // 50)
    sample = sample.take(stratified_rows(sample.index, 1000, 0))
    spread = sample.values[:, bands].std(axis=0, dtype=float) + 1e-30
    pure = sample.values[:, bands] / spread
    known = np.vstack([pure, mixed(sample, np.random.default_rng(0)).values[:, bands] / spread])
    order = np.argsort(np.linalg.norm(_offsets(old[:, bands] / spread, pure), axis=1), kind="stable")
    witnesses = [order[classes[order] == k][:_WITNESSES] for k in np.unique(classes)]

    def mean_logarithm(lines: Lines) -> float:
        weights = np.maximum(1, 1 / lines.gain[bands])
        corrected = lines(new)[:, bands] / spread
        medians = [np.median(_offsets(corrected[rows] * weights, known * weights), axis=0) for rows in witnesses]
        return float(np.mean(np.log(np.linalg.norm(medians, axis=1) + 1e-6)))

    as_it_is = mean_logarithm(Lines(np.ones(old.shape[1]), np.zeros(old.shape[1])))
    return lambda lines: float(np.exp(mean_logarithm(lines) - as_it_is))


def _offsets(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each row of `values` less the nearest row of `among`."""
    distances = -2 * values @ among.T
    distances += np.square(among).sum(axis=1)
    return np.asarray(values - among[distances.argmin(axis=1)])


def detail_correlation(old: np.ndarray, new: np.ndarray) -> float:
    """How far two images agree in the steps between nearby places: a rank correlation, less four standard errors.

    Values alone would not do, since any two scenes with a lake in the same corner correlate.
    """
    if len(old) < _FEWEST_PLACES:
        return 0.0
    bands = slice(None, None, 1 + old.shape[1] // 32)
    steps = (side[2:, bands] - side[:-2, bands] for side in (old, new))
    y, x = (np.sign(step) * np.abs(step).argsort(axis=0).argsort(axis=0) / len(step) for step in steps)
    correlations = (x * y).sum(axis=0) / np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0) + 1e-60)
    return float(np.median(correlations) - 4 / np.sqrt(len(x)))


def no_change_probability(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """IR-MAD on places x principal components of two dates."""
    from scipy.special import chdtrc, chdtri

    freedom = min(old.shape[1], new.shape[1])
    weights = np.ones(len(old))
    for _ in range(_ITERATIONS):
        y, x = _whitened(old, weights), _whitened(new, weights)
        left, correlations, right = np.linalg.svd((y.T * weights) @ x / weights.sum(), full_matrices=False)
        chi_square = ((y @ left - x @ right.T) ** 2 / (2 * np.maximum(1 - correlations, 1e-9))).sum(axis=1)
        # Weighting shrinks the variances. Left uncorrected, a sample's weight ends up on a handful of pixels.
        weights = chdtrc(freedom, chi_square * chdtri(freedom, 0.5) / max(np.median(chi_square), 1e-3))
    return np.asarray(weights)


def _scores(values: np.ndarray) -> np.ndarray:
    """The leading principal components of the standardised bands, which no gain or offset of a band affects."""
    standard = values / (values.std(axis=0) + 1e-30)
    components = principal_components(standard, _COMPONENTS)
    return np.asarray((standard - components.centre) @ components.weights.T)


def _whitened(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = scores - weights @ scores / weights.sum()
    variances, axes = np.linalg.eigh((centred.T * weights) @ centred / weights.sum())
    return np.asarray(centred @ axes / np.sqrt(np.maximum(variances, 1e-9)))
