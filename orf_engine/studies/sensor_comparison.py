"""The accuracy to expect of each sensor, from one library. See docs/how-to/choose-a-sensor.md."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..accuracy.paired import Interval, Trials
from ..accuracy.splits import Split
from ..errors import OrfError
from ..infestation.roles import water_by_name
from ..model.model import Recipe
from ..model.training import Labelled, fit_model
from ..options.sensor_study import SensorStudyOptions
from ..preparation.steps import Steps
from ..runtime.progress import Progress
from ..runtime.threads import thread_map
from ..spectra.core import Spectra
from ..spectra.noise import Noise
from ..spectra.units import is_radiance, reflectance_scale, value_range
from .comparison import trials_of
from .sensors import Recording, Sensor, record

#: Round figures for a library that has no water: nm, and the percent reflectance of clear, green and muddy water.
_WATERS = np.array(
    [
        (400, 1.5, 1.5, 3.0),
        (480, 2.0, 2.0, 5.5),
        (560, 2.5, 6.0, 10.0),
        (620, 1.0, 3.5, 10.5),
        (675, 0.6, 2.0, 10.0),
        (705, 0.5, 5.0, 9.5),
        (750, 0.2, 1.8, 5.0),
        (810, 0.2, 2.0, 5.5),
        (900, 0.1, 0.7, 2.5),
        (980, 0.1, 0.2, 0.5),
        (1200, 0.1, 0.1, 0.1),
    ]
)


class Score(NamedTuple):
    """The accuracy on held-out spectra. The lists have an entry for each class."""

    overall: Interval
    kappa: Interval
    producers: list[Interval]
    users: list[Interval]


@dataclass(frozen=True, eq=False)
class SensorScore:
    """How one sensor did."""

    sensor: Sensor
    recording: Recording
    water: float  # the mean share of it in a pixel of plants
    bands_alone: Interval
    with_noise: Interval
    expected: Score  # with noise and water

    @property
    def weakest(self) -> int:
        """The index of the tested class of which least is found."""
        return int(np.nanargmin([found.value for found in self.expected.producers]))


@dataclass(frozen=True, eq=False)
class SensorComparison:
    """The sensors, the most accurate first."""

    entries: list[SensorScore]
    library: Interval  # the accuracy of the spectra as they were measured
    left_out: dict[str, str]  # a sensor's name -> why
    has_own_water: bool
    trials: Trials


@dataclass(frozen=True, eq=False)
class SensorStudy:
    """Every sensor meets the same folds, and each spectrum keeps its place on the mat and its water."""

    data: Labelled
    job: SensorStudyOptions
    percent: float  # one percent reflectance, in the library's unit
    trials: Trials

    @classmethod
    def of(cls, data: Labelled, job: SensorStudyOptions) -> SensorStudy:
        """Raises OrfError unless the library is of reflectance, with wavelengths."""
        data = replace(data, spectra=data.spectra.without_extras())
        values, bands = data.spectra.values, data.spectra.bands
        if bands.wavelengths is None:
            raise OrfError("The spectra have no wavelengths. Head each band's column with its wavelength in nm.")
        scale = reflectance_scale(values, bands)
        if scale is None or is_radiance(values, bands):
            raise OrfError(
                f"Sensors are compared on reflectance, and these spectra seem to be radiance or raw counts "
                f"(values from {value_range(values)}). Divide them by their white reference."
            )
        return cls(data, job, scale / 100, trials_of(data, data.scheme, job.folds, job.seed))

    def run(self, sensors: Sequence[Sensor], progress: Progress) -> SensorComparison:
        """Try each sensor whose bands the library covers."""
        recordings, left_out = [], {}
        for sensor in sensors:
            try:
                recordings.append((sensor, record(self.data.spectra, sensor, Steps())))
            except OrfError as error:
                left_out[sensor.name] = str(error)
                progress.warn(f"{sensor.name} is left out. {error}")
        if not recordings:
            raise OrfError(f"The library fits none of the sensors. {next(iter(left_out.values()))}")
        library = self.trials.accuracy(self._predicted(self.data.spectra, progress.part(0, 0.1)))
        entries = [self._try(*each, part) for each, part in progress.part(0.1, 1).steps(recordings)]
        entries.sort(key=lambda entry: -entry.expected.overall.value)
        return SensorComparison(entries, library, left_out, bool(self._is_water.any()), self.trials)

    @property
    def _is_water(self) -> np.ndarray:
        return water_by_name(self.data.classes.names)[self.data.index]

    def _try(self, sensor: Sensor, recording: Recording, progress: Progress) -> SensorScore:
        pure = recording.spectra
        rng = np.random.default_rng(self.job.seed)
        shares = water_shares(len(pure), sensor.pixel, self.job.mat_width, self.job.water_share / 100, rng)
        shares[self._is_water] = 0
        mixed = pure.values + shares[:, None] * (self._water(pure, rng) - pure.values)
        deviations = sensor.noise_in(pure.bands) * self.percent
        noise = Noise(band_variance=deviations**2).draw(pure.values, rng)

        alone = self._predicted(pure, progress.part(0, 1 / 3))
        noisy = alone
        if deviations.any():
            noisy = self._predicted(replace(pure, values=pure.values + noise), progress.part(1 / 3, 2 / 3))
        expected = noisy
        if shares.any():
            expected = self._predicted(replace(pure, values=mixed + noise), progress.part(2 / 3, 1))
        trials = self.trials
        score = Score(trials.accuracy(expected), trials.kappa(expected), *trials.by_class(expected))
        water = float(shares.sum() / max(1, np.sum(~self._is_water)))
        return SensorScore(sensor, recording, water, trials.accuracy(alone), trials.accuracy(noisy), score)

    def _water(self, spectra: Spectra, rng: np.random.Generator) -> np.ndarray:
        """A spectrum of water for each of these: one of their own, or else a blend of the typical kinds."""
        if self._is_water.any():
            return rng.choice(spectra.values[self._is_water], len(spectra))
        kinds = [np.interp(np.asarray(spectra.wavelengths), _WATERS[:, 0], kind) for kind in _WATERS.T[1:]]
        return rng.dirichlet(np.ones(len(kinds)), len(spectra)) @ kinds * self.percent

    def _predicted(self, spectra: Spectra, progress: Progress) -> np.ndarray:
        """The classes that the default forest gives the held-out spectra, fold after fold."""
        data = replace(self.data, spectra=spectra)
        silent = Progress(cancelled=progress.cancelled)

        def fold(split: Split) -> np.ndarray:
            train, test = split
            return fit_model(data.take(train), Recipe(seed=self.job.seed), 1, silent).predict(spectra.values[test])

        return np.concatenate(list(thread_map(fold, self.trials.splits, self.job.threads, progress)))


def water_shares(count: int, pixel: float, mat_width: float, between: float, rng: np.random.Generator) -> np.ndarray:
    """The share of water in pixels whose centres fall anywhere on a square mat. A width of 0 has no edge.

    From none to the share `between` of the mat itself is water too.
    """
    centres = rng.random((2, count)) * mat_width
    plants = 1 - between * rng.random(count)
    if mat_width:
        on_mat = np.minimum(centres + pixel / 2, mat_width) - np.maximum(centres - pixel / 2, 0)
        plants *= np.prod(on_mat / pixel, axis=0)
    return (1 - plants).clip(0).astype(np.float32)
