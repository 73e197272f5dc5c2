"""The one step between a model and an input. See docs/methods/adaptation.md.

Bands and units are matched. Anything else that would change the input or the model is tried on this input, and left
out unless it does clearly better there.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Literal

import numpy as np

from ..accuracy.matrix import ErrorMatrix
from ..errors import OrfError
from ..preparation.pipeline import fit_preparation
from ..preparation.resampling import Match, describe, is_far_finer, match_bands
from ..runtime.blas import single_threaded_blas
from ..runtime.progress import SILENT, Progress
from ..spectra.core import Bands, Spectra
from ..spectra.units import refuse_mixed_quantities, unit_factor
from .applicability import applicable, brightness, is_known, require_applicable
from .model import Model, TrainingImage
from .normalisation import SAME_GROUND, Lines, Pair, Trial, detail_correlation, try_correction
from .refitting import fitted_on, refitted_if_surer
from .surfaces import CLOUD

#: Two maps differ widely if their class totals disagree over this share of the image.
_WIDELY = 0.05
#: A step is judged on this many of the input's spectra.
_JUDGED = 900
_CORRECTED = "Each band was brought to that image's brightness, by comparing the ground that did not change."
_NOT_CORRECTED = "A correction of its brightness did not prove better than none, and was left out."
_UNDECIDED = (
    "A very different map would fit as well: the light may have changed, or the ground may have. The range in a "
    "season's report covers both."
)


@dataclass(frozen=True, eq=False)
class Profile:
    """What adaptation needs to know of an input. A table has only the first two."""

    name: str
    spectra: Spectra  # spread over the input; values may be missing
    #: The spectra of a pass over the whole image, of which `spectra` may come from a few patches.
    look_closer: Callable[[], Spectra] | None = None
    #: The image's values at the places of a training image's sample: places x bands, NaN where it has none.
    read_at: Callable[[TrainingImage], np.ndarray] | None = None
    is_training_image: bool = False

    @property
    def is_image(self) -> bool:
        """Whether the input is an image, and not a table."""
        return self.read_at is not None

    @classmethod
    def of(cls, table: Spectra, name: str = "the input") -> Profile:
        """The profile of a table."""
        return cls(name, table.take(np.random.default_rng(0).permutation(len(table))[:4000]))


@dataclass(frozen=True, eq=False)
class Adapted:
    """A model as it is applied to one input."""

    model: Model
    relation: Literal["training image", "same ground", "other"]
    steps: tuple[str, ...] = ()  # a sentence for each thing that was done
    #: Where a correction could be neither shown nor ruled out, and would give a very different map: the shares of the
    #: input in each class as it is mapped (rows) and as it would be (columns).
    rival: np.ndarray | None = None


def input_columns(model: Model, bands: Bands) -> np.ndarray:
    """The columns of an input that an adapted model reads, in the order in which it reads them."""
    columns = _match(model, bands).columns_for(model.preparation.columns)
    if columns is None:
        raise OrfError(f"The model needs {describe(model.bands)}, but the input has {describe(bands)}.")
    return columns


@single_threaded_blas()
def adapt(
    model: Model,
    profile: Profile,
    *,
    refit: bool = True,
    force: bool = False,
    threads: int | None = None,
    progress: Progress = SILENT,
) -> Adapted:
    """The model for this input: `model` itself where nothing differs.

    Without `refit`, only the unit is reconciled. Without `force`, what cannot be mapped raises NotRepresented.
    """
    name = profile.name
    if not (force or model.trained_on) and is_far_finer(profile.spectra.bands, model.bands):
        raise OrfError(
            f"The model was trained on a sensor's broad bands ({describe(model.bands)}), and the narrow bands of "
            f"{name} measure something else. Train on the library again without 'Sensor' (--sensor)."
        )
    match = _match(model, profile.spectra.bands, profile.name)
    if match.by_position:
        progress.warn(f"{name} and the model do not both name their bands' wavelengths, so bands are matched in order.")
    other_bands = match.columns_for(model.preparation.columns) is None
    if other_bands and not refit:
        raise OrfError(
            f"Adaptation is off, but the model was trained on {describe(model.bands)}, and {name} has "
            f"{describe(profile.spectra.bands)}. Switch adaptation on, or use a model that was adapted to these bands."
        )
    if not force:
        refuse_mixed_quantities(Spectra(model.sample.values, model.bands), profile.spectra, name)
    steps: list[str] = []
    if refit and model.normalisation is not None:
        model = replace(model, normalisation=None)
    if other_bands:
        action = "cut down to the bands that they share with" if match.weights is None else "resampled to the bands of"
        steps.append(f"The training spectra ({describe(model.bands)}) were {action} {name} ({describe(match.bands)}).")
        model = _on_bands(model, match)

    model = _in_unit(model, profile, steps)
    pair = None if profile.is_training_image else _same_ground(model, profile)
    identical = pair is not None and np.isclose(pair.new, pair.old, rtol=1e-4, atol=0).mean() > 0.999
    if other_bands:
        model = fitted_on(model, model.sample, threads, progress)
    elif profile.is_training_image or identical:
        return Adapted(model, "training image", tuple(steps))

    trial = try_correction(model, pair) if refit and pair else None
    rival = _rival(model, trial, _seen(model, profile.spectra)) if trial and model.amount is None else None
    if trial and trial.is_shown:
        model = _corrected(model, trial.lines[0])
    if refit and pair:
        steps.append(f"{name} shows the ground of the training image{f' of {pair.date}' if pair.date else ''}.")
        steps.append(_NOT_CORRECTED if model.normalisation is None else _CORRECTED)
    if rival is not None:
        steps.append(_UNDECIDED)
    if refit and profile.is_image and model.normalisation is None:
        model = _in_exposure(model, profile, steps)
    seen = _applicable_spectra(model, profile, force)[:_JUDGED]
    if refit and len(seen) and model.amount is None:
        is_library = profile.is_image and not model.trained_on
        model, sentence = refitted_if_surer(model, seen, is_library, trial, threads, progress)
        steps += filter(None, [sentence])
    if steps:
        model = replace(model, adaptations=(*model.adaptations, *steps))
    return Adapted(model, "same ground" if pair else "other", tuple(steps), rival)


def _match(model: Model, bands: Bands, name: str = "the input") -> Match:
    return match_bands(model.bands, bands, name, model.recipe.steps, model.preparation.columns)


def _on_bands(model: Model, match: Match) -> Model:
    """The model's samples and preparation on the input's bands. Its classifier has yet to be fitted again."""
    sample = replace(model.sample, values=match.convert(model.sample.values))
    images = tuple(replace(image, values=match.convert(image.values)) for image in model.images)
    preparation = fit_preparation(model.recipe.steps, Spectra(sample.values, match.bands))
    return replace(model, bands=match.bands, sample=sample, images=images, preparation=preparation)


def _in_unit(model: Model, profile: Profile, steps: list[str]) -> Model:
    """The model with the factor that brings the input to the training unit."""
    columns = model.preparation.columns
    training = Spectra(model.sample.values[:: 1 + len(model.sample.index) // 1000, columns], model.bands.take(columns))
    bands = profile.spectra.bands
    seen = Spectra(_complete(model, profile.spectra)[:500], bands.take(input_columns(model, bands)))
    factor, sentence = unit_factor(training, seen, profile.name)
    if factor != 1:
        # A tile of nothing but dark water can pass for a smaller unit, but not beside training spectra of its shape.
        log_gain = np.log(brightness(model.spectra_of(seen.values), model.spectra_of(training.values)))
        factor = factor if abs(log_gain + np.log(factor)) < abs(log_gain) else 1.0
    if factor != 1:
        steps.append(sentence)
    return model if factor == model.input_scale else replace(model, input_scale=factor)


def _complete(model: Model, spectra: Spectra) -> np.ndarray:
    """The input's complete spectra on the bands that the model reads. Constant ones are fill, unless all are."""
    values = spectra.values[:, input_columns(model, spectra.bands)]
    values = values[(np.abs(values) < 1e30).all(axis=1)]
    if not len(values):
        raise OrfError("No spectrum of the input has a value in every band that the model needs.")
    varied = np.ptp(values, axis=1) > 0
    return values[varied] if varied.any() and values.shape[1] >= 4 else values


def _seen(model: Model, spectra: Spectra) -> np.ndarray:
    """The input's complete spectra on the bands that the model reads, in the training units."""
    return model.in_training_units(_complete(model, spectra).T).T


def _same_ground(model: Model, profile: Profile) -> Pair | None:
    """The training image that the input agrees with best, and both their values at its places; if any agrees."""
    best = SAME_GROUND
    found = None
    spectral = model.read_bands.spectral
    for image in model.images if profile.read_at else ():
        new = profile.read_at(image)[:, input_columns(model, profile.spectra.bands)]  # type: ignore[misc]
        present = (np.abs(new) < 1e30).all(axis=1)
        old = image.values[present][:, model.preparation.columns]
        new = new[present] * model.read_bands.gains(model.input_scale)
        # Under much cloud, the ground shows better in the pixels that are not novel.
        for rows in (slice(None), model.novelty.score(new.T) <= 1):
            if (correlation := detail_correlation(old[rows][:, spectral], new[rows][:, spectral])) > best:
                best = correlation
                found = Pair(old[rows], new[rows], image.date)
    return found


def _corrected(model: Model, lines: Lines) -> Model:
    normalisation = np.stack([np.ones(len(model.bands)), np.zeros(len(model.bands))]).astype(np.float32)
    normalisation[:, model.preparation.columns] = lines
    return replace(model, normalisation=normalisation)


def _rival(model: Model, trial: Trial, seen: np.ndarray) -> np.ndarray | None:
    """`Adapted.rival`: of the corrections that could not be ruled out, the one whose map differs most, if widely."""
    maps = [model.winners(lines(seen)) for lines in trial.lines]
    mapped = maps[0] if trial.is_shown else model.winners(seen)
    matrix = max((ErrorMatrix.of(mapped, other, len(model.classes)) for other in maps), key=attrgetter("quantity"))
    return matrix.shares if matrix.quantity >= _WIDELY else None


def _in_exposure(model: Model, profile: Profile, steps: list[str]) -> Model:
    """The model with one gain for all bands, if much of an image is none of its classes without it, and one with it."""
    seen = _seen(model, profile.spectra)[:_JUDGED]
    novel = seen[~is_known(model, seen)]
    unknown = np.count_nonzero(model.recognise(novel.T).sky != CLOUD) / len(seen)
    if unknown < 1 / 3:
        return model
    gain = 1 / brightness(model.spectra_of(seen), model.read_sample.values)
    if np.mean(model.novelty.score(gain * seen.T) > 1) > unknown / 4:
        return model
    steps.append(f"{profile.name} is {1 / gain:.2g} times as bright as the training spectra, and was scaled to them.")
    return _corrected(model, Lines(model.read_bands.gains(gain), np.zeros(seen.shape[1])))


def _applicable_spectra(model: Model, profile: Profile, force: bool) -> np.ndarray:
    """The input's spectra that the model applies to. Without `force`, an image that has too few is refused."""
    seen = _seen(model, profile.spectra)
    if not profile.is_image:
        return seen
    usable = applicable(model, seen)
    if usable.mean() < 0.5 and profile.look_closer:
        seen = _seen(model, profile.look_closer())
        usable = applicable(model, seen)
    if not force:
        require_applicable(model, seen, usable, profile.name)
    return seen[usable]
