"""The one step between a model and an input: match bands and units, normalise another date, or fit the model again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from ..accuracy.splits import stratified_rows
from ..errors import NotRepresented, OrfError, Overcast
from ..preparation.pipeline import fit_preparation
from ..preparation.resampling import Match, describe, match_bands
from ..runtime.blas import single_threaded_blas
from ..runtime.progress import SILENT, Progress
from ..runtime.wording import percent
from ..spectra.core import Bands, Spectra
from ..spectra.units import refuse_mixed_quantities, unit_factor, value_range
from .applicability import applicable, is_veiled
from .domain_shift import DomainShift, Residuals, synthetic_mixtures
from .model import Model, TrainingImage, TrainingSample
from .normalisation import SAME_GROUND, SEEN_THROUGH_HAZE, Normalisation, detail_correlation
from .training import Labelled, fit_model

#: An image is refused if the model applies to less than this share of it.
_LEAST_APPLICABLE = 0.02
#: A model is fitted again on at most this many augmented spectra, values, and copies of each spectrum.
_AUGMENTED_ROWS, _AUGMENTED_VALUES, _MOST_COPIES = 12_000, 4_000_000, 40
#: It is not fitted again for another date if this share of each class's unchanged pixels stay in it.
_STEADY = 0.98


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


class _Pair(NamedTuple):
    """The same places on two dates: places x the bands that the model reads, in its unit."""

    image: TrainingImage
    old: np.ndarray
    new: np.ndarray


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
    name, match = profile.name, _match(model, profile.spectra.bands, profile.name)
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
    pair = _same_ground(model, profile) if not profile.is_training_image else None
    identical = pair is not None and np.isclose(pair.new, pair.old, rtol=1e-4, atol=0).mean() > 0.999
    if (profile.is_training_image or identical) and not other_bands:
        return Adapted(model, "training image", tuple(steps))
    if other_bands and pair:  # Normalising needs a classifier.
        model = _fitted(model, model.sample, threads, progress)
    if refit and pair and (normalised := _normalised(model, pair, name, steps)):
        model, sample = normalised
        model = model if sample is None else _fitted(model, sample, threads, progress)
    else:
        shift, trusted = _shift(model, profile, force, progress)
        if refit and (shift or other_bands):
            again = _fitted(model, _augmented(model, shift, profile, steps), threads, progress)
            model = again if trusted else replace(again, sample=model.sample)  # What is novel must stay so.
    if steps:
        model = replace(model, adaptations=(*model.adaptations, *steps))
    return Adapted(model, "same ground" if pair else "other", tuple(steps))


def _fitted(model: Model, sample: TrainingSample, threads: int | None, progress: Progress) -> Model:
    data = Labelled(Spectra(sample.values, model.bands, groups=sample.groups), sample.index, model.classes)
    again = fit_model(data, model.recipe.unscreened(), threads, progress.quiet(), _copy_count(model, sample))
    return replace(model, preparation=again.preparation, fit=again.fit, sample=sample)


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
        log_gain = np.median(Residuals.of(seen.values.astype(float), training.values.astype(float)).log_gain)
        factor = factor if abs(log_gain + np.log(factor)) < abs(log_gain) else 1.0
    steps += [sentence] if factor != 1 else []
    return model if factor == model.input_scale else replace(model, input_scale=factor)


def _complete(model: Model, spectra: Spectra) -> np.ndarray:
    """The input's complete spectra on the bands that the model reads. Constant ones are fill, unless all are."""
    values = spectra.values[:, input_columns(model, spectra.bands)]
    values = values[(np.abs(values) < 1e30).all(axis=1)]
    if not len(values):
        raise OrfError("No spectrum of the input has a value in every band that the model needs.")
    varied = np.ptp(values, axis=1) > 0
    return values[varied] if varied.any() and values.shape[1] >= 4 else values


def _same_ground(model: Model, profile: Profile) -> _Pair | None:
    """The training image that the input agrees with best, and both their values at its places; if any agrees."""
    best, found = SAME_GROUND, None
    for image in model.images if profile.read_at else ():
        new = profile.read_at(image)[:, input_columns(model, profile.spectra.bands)]  # type: ignore[misc]
        present = (np.abs(new) < 1e30).all(axis=1)
        old, new = image.values[present][:, model.preparation.columns], new[present] * np.float32(model.input_scale)
        if not len(new) or (is_veiled(model, new) and detail_correlation(old, new) < SEEN_THROUGH_HAZE):
            continue
        # Under much cloud, the ground shows better in the pixels that are not novel.
        for rows in (slice(None), model.novelty.score(new.T) <= 1):
            if (correlation := detail_correlation(old[rows], new[rows])) > best:
                best, found = correlation, _Pair(image, old[rows], new[rows])
    return found


def _normalised(model: Model, pair: _Pair, name: str, steps: list[str]) -> tuple[Model, TrainingSample | None] | None:
    """The model with the input's normalisation, and any sample to fit it on again. None if the input needs none."""

    def classes_of(values: np.ndarray) -> np.ndarray:
        return model.block_probabilities(np.require(values.T, np.float32, "C"), winner_only=True).argmax(axis=0)

    image, old, new = pair
    before, columns = classes_of(old), model.preparation.columns
    ground = f"{name} shows the ground of the training image{f' of {image.date}' if image.date else ''}"
    if (fit := Normalisation.fit(old, new, before)) is None:
        steps.append(f"{ground}, and its brightness needs no correction.")
        return None
    lines = np.stack([np.ones(len(model.bands)), np.zeros(len(model.bands))]).astype(np.float32)
    lines[:, columns] = fit.gain, fit.offset
    corrected = new * fit.gain + fit.offset
    steps.append(
        f"{ground}. Each band was brought to that image's brightness, by comparing the ground that did not change. "
        f"The typical correction is {percent(np.median(np.abs(corrected - new)) / (np.median(np.abs(old)) + 1e-30))}."
    )
    model, steady = replace(model, normalisation=lines), classes_of(corrected) == before
    kept = [steady[fit.unchanged & (before == k)].mean() for k in np.unique(before[fit.unchanged])]
    if min(kept) >= _STEADY or not steady.any():
        return model, None
    steps.append("The model was then fitted again, to ignore the differences that remain within each class.")
    sample, rng = _copies(model, _AUGMENTED_ROWS // 2), np.random.default_rng(model.recipe.seed)
    differences = corrected - old
    for k in np.unique(sample.index):
        rows, alike = np.flatnonzero(sample.index == k), steady & (before == k)
        residuals = rng.choice(differences[alike if alike.sum() > 10 else steady], len(rows))
        sample.values[np.ix_(rows, columns)] += residuals * rng.choice([-1, 1], (len(rows), 1))
    return model, sample


def _shift(model: Model, profile: Profile, force: bool, progress: Progress) -> tuple[DomainShift | None, bool]:
    """How the spectra that the model applies to differ; or failing those how all do, and then False."""
    columns, is_image = model.preparation.columns, profile.look_closer is not None
    sample = replace(model.sample, values=model.sample.values[:, columns])

    def measure(seen: np.ndarray) -> DomainShift | None:
        return DomainShift.measure(sample, seen, _is_library_on_image(model, profile), model.recipe.seed)

    for look in filter(None, (lambda: profile.spectra, profile.look_closer)):
        seen = model.in_training_units(_complete(model, look()).T).T
        shift = measure(seen)
        usable = applicable(model, seen, shift)
        overcast = is_image and usable.mean() < 0.5 and shift is not None and is_veiled(model, seen)
        if usable.mean() >= (_LEAST_APPLICABLE if is_image else 0.5) and not overcast:
            return (shift if usable.all() else measure(seen[usable])), True
    if overcast and not force:
        raise Overcast(profile.name, percent(1 - usable.mean(), 0))
    if is_image and not force:
        values = f"training values run from {value_range(sample.values)}; its own from {value_range(seen)}"
        reason = f"{percent(1 - usable.mean())} of its spectra are unlike any of them ({values})"
        raise NotRepresented(
            profile.name, reason, "Train on labels drawn on the image, or mask it to the area you need"
        )
    return shift, False


def _is_library_on_image(model: Model, profile: Profile) -> bool:
    return profile.look_closer is not None and not model.trained_on


def _copies(model: Model, rows: int = _AUGMENTED_ROWS) -> TrainingSample:
    rows = min(rows, _AUGMENTED_VALUES // len(model.bands))
    sample = model.sample.take(stratified_rows(model.sample.index, rows, model.recipe.seed))
    return sample.repeated(min(rows // len(sample.index), _MOST_COPIES) or 1)


def _copy_count(model: Model, sample: TrainingSample) -> int:
    """How many rows of a sample were made from each of the model's own spectra."""
    return max(1, len(sample.index) // len(model.sample.index))


def _augmented(model: Model, shift: DomainShift | None, profile: Profile, steps: list[str]) -> TrainingSample:
    """The spectra to fit the model on again."""
    mixed, rng = _is_library_on_image(model, profile), np.random.default_rng(model.recipe.seed)
    sample, columns = _copies(model) if shift or mixed else model.sample, model.preparation.columns
    if mixed:
        sample = synthetic_mixtures(sample, len(sample.index), rng)
        steps.append("The model was fitted again on mixtures of its spectra, since a pixel often holds two covers.")
    if shift:
        copies = 1 if mixed else _copy_count(model, sample)  # Mixtures all differ.
        originals = sample.values[: len(sample.index) // copies, columns]
        sample.values[:, columns] = shift.augmented(originals, rng, copies)
        how = ["differ in shape or noise"] * (shift.shape_ratio > 1)
        how += [f"are {shift.brightness:.2g} times as bright"] * (not 0.95 < shift.brightness < 1.05)
        steps.append(
            f"Beside the training spectra, those of {profile.name} {' and '.join(how) or 'vary more in brightness'}, "
            "so the model learnt from copies that were altered likewise."
        )
    return sample
