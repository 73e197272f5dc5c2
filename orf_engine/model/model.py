"""A trained model: everything between a spectrum's bands and its class."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from ..accuracy.splits import Scheme
from ..classifiers import Fit
from ..forest.trees import Trees
from ..options.classifier import ClassifierOptions
from ..options.fields import Options
from ..options.preparation import SpectralOptions
from ..preparation.pipeline import Preparation, Steps
from ..spectra.classes import Classes
from ..spectra.core import Bands
from .amount import Amount, Estimates
from .novelty import NoveltyDetector
from .smoothing import Smoothing, fit_discriminants
from .surfaces import CLEAR, CLOUD, SHADOW, Surfaces

_TABLE_CHUNK = 4096


@dataclass(frozen=True)
class Recipe:
    """How to fit a model. It speaks in wavelengths, so it can be followed again on another sensor's bands."""

    classifier: ClassifierOptions = field(default_factory=ClassifierOptions)
    steps: Steps = field(default_factory=Steps)
    seed: int = 0
    relit: bool = False  # whether the forest also learns from copies of the spectra in other light

    @classmethod
    def of(cls, job: Options, **classifier_changes: Any) -> Recipe:
        """The recipe in a job's options. What the job does not ask about keeps its default."""
        asked = {spec.name for spec in job.options()}
        given = {spec.name: getattr(job, spec.name) for spec in ClassifierOptions.options() if spec.name in asked}
        steps = Steps.of(job) if isinstance(job, SpectralOptions) else Steps()
        return cls(ClassifierOptions(**given | classifier_changes), steps, getattr(job, "seed", 0))

    def unscreened(self) -> Recipe:
        """The recipe for spectra that have been screened for noise already."""
        return replace(self, classifier=replace(self.classifier, screen_noise=False))


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """The training spectra that a model keeps, so that it can be fitted again. It holds no places or names."""

    values: np.ndarray  # spectra x the model's bands, float32
    index: np.ndarray  # class of each
    groups: np.ndarray  # equal for spectra that must stay on one side of a split
    amounts: np.ndarray | None = None  # of each, in a model of an amount

    @property
    def scheme(self) -> Scheme:
        """How to split the sample."""
        return Scheme.grouped(self.index, self.groups)

    def take(self, rows: np.ndarray) -> TrainingSample:
        """Some of the spectra."""
        amounts = None if self.amounts is None else self.amounts[rows]
        return TrainingSample(self.values[rows], self.index[rows], self.groups[rows], amounts)

    def repeated(self, copies: int) -> TrainingSample:
        """All the spectra, several times over. The copies of a spectrum share its unit."""
        return self.take(np.tile(np.arange(len(self.index)), copies))


class Expected(NamedTuple):
    """The overall accuracy to expect of a map, and its 95% interval; from 0 to 1."""

    accuracy: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Validation:
    """How a model did on held-out spectra."""

    counts: np.ndarray  # classes x classes; rows are predicted, columns true
    scheme: str  # how they were held out, in a few words
    expected: Expected | None = None  # of the training image's map, if the image adds to what the counts say

    @property
    def accuracy(self) -> float:
        """Overall accuracy, from 0 to 1."""
        return float(np.trace(self.counts) / self.counts.sum())


@dataclass(frozen=True, eq=False)
class TrainingImage:
    """A located sample of an image that a model learnt from, with which other dates of its ground are compared."""

    digest: str  # tells the image itself
    date: str | None
    crs: str  # WKT, or "" without one
    coordinates: np.ndarray  # places x 2; consecutive ones are mostly neighbours
    values: np.ndarray  # places x the model's bands, float32, in the training unit


class Recognised(NamedTuple):
    """What a model makes of some pixels before it classifies them."""

    novelty: np.ndarray  # above 1 for a pixel that is cloud, or is none of the classes
    sky: np.ndarray  # CLEAR, CLOUD or SHADOW
    #: The pixels that are unlike the training data but are plainly water or plants, and classes x those pixels: a mask
    #: of the classes that each may be.
    unfamiliar: np.ndarray
    possible: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    """Reads spectra on `bands`, in the training units after `input_scale` and any `normalisation`."""

    classes: Classes
    bands: Bands
    recipe: Recipe
    preparation: Preparation
    fit: Fit
    sample: TrainingSample
    validation: Validation | None = None
    input_scale: float = 1.0
    #: For the digest of each training image's grid: row * width + column of the training pixels on it.
    trained_on: Mapping[str, np.ndarray] = field(default_factory=dict)
    adaptations: tuple[str, ...] = ()  # a sentence for each way in which it was adapted to an input
    smoothing: Smoothing | None = None  # of its maps, unless the user says otherwise
    images: tuple[TrainingImage, ...] = ()
    image_validation: Validation | None = None  # on whole images that were left out, where there are several
    normalisation: np.ndarray | None = None  # 2 x bands, float32: the gain and offset for an image of another date
    #: In a model of an amount. Its classes are then a few levels of that, which serve adaptation and Unknown alone.
    amount: Amount | None = None

    @cached_property
    def id(self) -> str:
        """A digest that is equal for models that predict alike."""
        digest = hashlib.sha256(repr((self.classes.names, self.input_scale)).encode())
        digest.update(b"" if self.normalisation is None else self.normalisation.tobytes())
        for _, array in sorted((self.amount.state()[1] if self.amount else self.fit.predictor.arrays()).items()):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]

    @property
    def training_id(self) -> str:
        """A digest that is equal for a model and its adaptations."""
        digest = hashlib.sha256(repr((self.classes.names, self.recipe)).encode())
        for array in (*self.trained_on.values(), self.validation.counts if self.validation else ()):
            digest.update(np.asarray(array, float).tobytes())
        return digest.hexdigest()[:16]

    @property
    def learnt_amount(self) -> Amount:
        """The amount of a model that is known to have one."""
        if self.amount is None:
            raise ValueError("This model gives classes, and no amount.")
        return self.amount

    @cached_property
    def read_bands(self) -> Bands:
        """The bands that the model reads, which are `preparation.columns`."""
        return self.bands.take(self.preparation.columns)

    @property
    def read_sample(self) -> TrainingSample:
        """The sample on those bands, as `spectra_of` gives it."""
        return replace(self.sample, values=self.spectra_of(self.sample.values[:, self.preparation.columns]))

    def spectra_of(self, values: np.ndarray) -> np.ndarray:
        """Set any extra band of rows x `read_bands` to 0, so that it counts in no angle, distance or correction."""
        return values * self.read_bands.spectral if self.read_bands.extras else values

    @cached_property
    def novelty(self) -> NoveltyDetector:
        """The detector of spectra unlike the sample, on `preparation.columns`. It is quick to fit, and not stored."""
        sample = self.read_sample
        return NoveltyDetector.fit(sample.values, self.read_bands.wavelengths, sample.index, sample.groups)

    @cached_property
    def surfaces(self) -> Surfaces | None:
        """The tests for water, plants and cloud on `preparation.columns`, if those allow them."""
        sample = self.read_sample
        return Surfaces.fit(sample.values, self.read_bands, sample.index, len(self.classes))

    @cached_property
    def discriminants(self) -> np.ndarray:
        """The weights of `preparation.columns` in which smoothing looks for edges."""
        return fit_discriminants(self.read_sample.values, self.sample.index)

    @property
    def correction(self) -> tuple[np.ndarray, np.ndarray]:
        """The float32 gain and offset that bring each of `preparation.columns` from the input to the training units."""
        lines = np.array([[1], [0]], np.float32) if self.normalisation is None else self.normalisation
        gain, offset = np.broadcast_to(lines, (2, len(self.bands)))[:, self.preparation.columns]
        return gain * self.read_bands.gains(self.input_scale), offset

    def in_training_units(self, block: np.ndarray) -> np.ndarray:
        """Input values as the preparation and the novelty detector take them."""
        if self.normalisation is None and self.input_scale == 1:
            return np.require(block, np.float32, "C")
        gain, offset = self.correction
        block = np.multiply(block, gain[:, None], dtype=np.float32, order="C")
        return np.add(block, offset[:, None], out=block)

    @property
    def halves(self) -> tuple[range, ...]:
        """The `Trees.halves` of a forest. Other classifiers have none."""
        return self.fit.predictor.halves if isinstance(self.fit.predictor, Trees) else ()

    def block_probabilities(
        self, block: np.ndarray, winner_only: bool = False, voters: range | None = None
    ) -> np.ndarray:
        """Give the classes x pixels probabilities of `read_bands` x pixels in the training units.

        `voters` is one of the `halves`, if no other trees are to vote.
        """
        features = self.preparation.apply(block)
        if voters:
            return cast(Trees, self.fit.predictor).probabilities(features, winner_only, voters)
        return self.fit.predictor.probabilities(features, winner_only)

    def block_amounts(self, block: np.ndarray) -> Estimates:
        """Give the amounts of pixels that are given as for `block_probabilities`."""
        return self.learnt_amount.estimates(self.preparation.apply(block))

    def winners(self, values: np.ndarray) -> np.ndarray:
        """The class index of each of spectra x `preparation.columns`, in the training units."""
        return self.block_probabilities(values.T, winner_only=True).argmax(axis=0)

    def recognise(self, block: np.ndarray) -> Recognised:
        """Tell cloud, Unknown, and unfamiliar water and plants among pixels, given as for `block_probabilities`."""
        novelty = self.novelty.score(block)
        sky = np.full(len(novelty), CLEAR, np.uint8)
        novel = np.flatnonzero(novelty > 1)
        if not len(novel) or self.surfaces is None:
            return Recognised(novelty, sky, novel[:0], np.empty((len(self.classes), 0), bool))
        colours = self.surfaces.colours(block, novel)
        cloud = self.surfaces.is_cloud(colours)
        sky[novel[self.surfaces.is_shaded(colours)]] = SHADOW
        sky[novel[cloud]] = CLOUD
        possible = self.surfaces.possible_classes(colours)
        plain = possible.any(axis=0) & ~cloud
        novelty[novel[plain]] = 1
        return Recognised(novelty, sky, novel[plain], possible[:, plain])

    def pixel_probabilities(
        self, block: np.ndarray, seen: Recognised, winner_only: bool = False, voters: range | None = None
    ) -> np.ndarray:
        """Give `block_probabilities` in which unfamiliar water has a class of water, and plants one of plants."""
        probabilities = self.block_probabilities(block, winner_only, voters)
        if not len(seen.unfamiliar):
            return probabilities
        winners = probabilities[:, seen.unfamiliar].argmax(axis=0)
        wrong = ~seen.possible[winners, np.arange(len(winners))]
        if wrong.any():
            pixels = seen.unfamiliar[wrong]
            votes = (self.block_probabilities(block[:, pixels]) + 1e-6) * seen.possible[:, wrong]
            probabilities[:, pixels] = votes / votes.sum(axis=0)
        return probabilities

    def probabilities(self, values: np.ndarray, winner_only: bool = False) -> np.ndarray:
        """Give the spectra x classes probabilities of finite spectra x `bands`."""
        out = np.empty((len(values), len(self.classes)), np.float32)
        for start in range(0, len(values), _TABLE_CHUNK):
            block = values[start : start + _TABLE_CHUNK].T[self.preparation.columns]
            out[start : start + _TABLE_CHUNK] = self.block_probabilities(self.in_training_units(block), winner_only).T
        return out

    def working_copy(self) -> Model:
        """The same model. What it builds in order to predict is several times its size, and goes when the copy does."""
        return replace(self, fit=replace(self.fit, predictor=copy.copy(self.fit.predictor)))

    def predict(self, values: np.ndarray) -> np.ndarray:
        """The class index of each of finite spectra x `bands`."""
        return self.probabilities(values, winner_only=True).argmax(axis=1)
