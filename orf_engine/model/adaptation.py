"""The one step between a model and an input: match bands and units, check the fit, and fit again where it is needed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ..accuracy.splits import stratified_rows
from ..errors import NotRepresented, OrfError
from ..preparation.pipeline import fit_preparation
from ..preparation.resampling import Match, describe, match_bands
from ..runtime.blas import single_threaded_blas
from ..runtime.progress import SILENT, Progress
from ..runtime.wording import percent
from ..spectra.core import Bands, Spectra
from ..spectra.units import refuse_mixed_quantities, unit_factor, value_range
from .domain_shift import Departure, excess_noise, measure_departure, miscalibrated
from .model import Model, Sample, Validation
from .novelty import NoveltyDetector
from .training import Labelled, fit_model

#: Classification stops if less than this share of an input is like the training data.
_LEAST_COVERED = 0.02
#: ...by a novelty score of at most this...
_TYPICAL = 0.6
#: ...unless the input has fewer spectra than this, which are then only marked.
_FEWEST_TO_STOP = 20
#: A hardened model trains on about this many disturbed spectra, but at most so many copies of each and so many values.
_HARDENED_ROWS, _MOST_COPIES, _HARDENED_VALUES = 12_000, 30, 8_000_000
_CHECK_ROWS, _CHECK_FOLDS = 3000, 3

Disturbance = Callable[[np.ndarray, int, np.random.Generator], np.ndarray]


@dataclass(frozen=True, eq=False)
class Profile:
    """What adaptation needs to know of an input."""

    name: str
    spectra: Spectra  # spread over the input; values may be missing
    #: For an image of which only patches were read: the spectra of a pass over all of it.
    look_closer: Callable[[], Spectra] | None = None


class Sampled(Protocol):
    """An image, as far as adaptation needs to know it."""

    name: str

    def sample(self) -> Spectra: ...

    def survey_all(self, progress: Progress) -> Spectra: ...


def profile_of(source: Spectra | Sampled, name: str = "the input", progress: Progress = SILENT) -> Profile:
    """The profile of a table or an image."""
    if isinstance(source, Spectra):
        return Profile(name, source.take(np.random.default_rng(0).permutation(len(source))[:4000]))
    return Profile(source.name, source.sample(), lambda: source.survey_all(progress))


def input_columns(model: Model, bands: Bands) -> np.ndarray:
    """The columns of an input that an adapted model reads, in the order in which it reads them."""
    columns = _match(model, bands, "the input").columns_for(model.preparation.columns)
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
) -> Model:
    """The model for this input: `model` itself where nothing differs.

    Without `refit`, the classifier stays as it is. Without `force`, an input that the training spectra do not represent
    raises NotRepresented.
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
    factor = unit_of(model, profile, force, progress)
    if factor != model.input_scale:
        model = replace(model, input_scale=factor)
    if other_bands:
        model = _on_bands(model, match, name)
        progress.info(model.adaptations[-1])
    spectra = profile.spectra
    seen, covered = _covered(model, spectra)
    if not force and len(seen) >= _FEWEST_TO_STOP and covered.mean() < _LEAST_COVERED:
        if profile.look_closer is not None:
            spectra = profile.look_closer()
            seen, covered = _covered(model, spectra)
        if covered.mean() < _LEAST_COVERED:
            raise _not_represented(model, seen, covered, name)
    if refit:
        sample, columns = model.sample, model.preparation.columns
        departure = measure_departure(sample.values[:, columns], sample.scheme, seen[covered], model.recipe.seed)
        if departure is not None or other_bands:
            model = _fitted_again(model, departure, match.weights is not None, name, threads, progress)
    return model


def unit_of(model: Model, profile: Profile, force: bool = False, progress: Progress = SILENT) -> float:
    """The factor that brings the input's values to the training unit. Radiance against reflectance is refused."""
    match, training = _match(model, profile.spectra.bands, profile.name), Spectra(model.sample.values, model.bands)
    if not force:
        refuse_mixed_quantities(training, profile.spectra, profile.name)
    own = Spectra(match.convert(training.values[:: max(1, len(training) // 1000)]), match.bands)
    kept = model.recipe.steps.kept(match.bands)
    factor, sentence = unit_factor(own.take_bands(kept), profile.spectra.take_bands(match.columns[kept]), profile.name)
    if factor == model.input_scale:
        return factor
    # A tile that holds nothing but dark water can pass for a smaller unit. The training spectra know better.
    if match.columns_for(model.preparation.columns) is not None:
        seen = _spectra_seen(model, profile.spectra)
        if np.mean(model.novelty.score(seen.T) <= 1) > 0.5:
            return model.input_scale
    progress.info(sentence or f"{profile.name} has the unit of the training spectra.")
    return factor


def _match(model: Model, bands: Bands, name: str) -> Match:
    return match_bands(model.bands, bands, name, model.recipe.steps, model.preparation.columns)


def _on_bands(model: Model, match: Match, name: str) -> Model:
    """The model's sample and preparation on the input's bands. Its classifier has yet to be fitted again."""
    sample = replace(model.sample, values=match.convert(model.sample.values))
    preparation = fit_preparation(model.recipe.steps, Spectra(sample.values, match.bands))
    action = "cut down to the bands that they share with" if match.weights is None else "resampled to the bands of"
    note = f"The training spectra ({describe(model.bands)}) were {action} {name} ({describe(match.bands)})."
    changes: dict[str, Any] = {"bands": match.bands, "sample": sample, "preparation": preparation}
    return replace(model, **changes, adaptations=(*model.adaptations, note))


def _spectra_seen(model: Model, spectra: Spectra) -> np.ndarray:
    """The input's complete spectra as the model reads them. Constant ones are taken as fill, unless all are."""
    values = model.in_training_units(spectra.values[:, input_columns(model, spectra.bands)])
    values = values[np.isfinite(values).all(axis=1)]
    if not len(values):
        raise OrfError("No spectrum of the input has a value in every band that the model needs.")
    varied = np.ptp(values, axis=1) > 0
    return values[varied] if varied.any() and values.shape[1] >= 4 else values


def _covered(model: Model, spectra: Spectra) -> tuple[np.ndarray, np.ndarray]:
    """The input's spectra in the training unit, and which are like the training data but for noise and calibration."""
    seen = _spectra_seen(model, spectra)
    covered = model.novelty.score(seen.T) <= _TYPICAL
    if covered.mean() > 0.5:
        return seen, covered
    columns, rng = model.preparation.columns, np.random.default_rng(model.recipe.seed)
    sample = model.sample.take(stratified_rows(model.sample.index, _CHECK_ROWS, model.recipe.seed))
    sample = sample.repeated(max(1, _CHECK_ROWS // len(sample.index)))
    own, bands = sample.values[:, columns], model.bands.take(columns)
    noise = excess_noise(own, seen, bands) * rng.standard_normal(own.shape, np.float32)
    values = miscalibrated(own, bands, rng) + noise
    tolerant = NoveltyDetector.fit(values, bands.wavelengths, sample.index, sample.units)
    return seen, covered | (tolerant.score(seen.T) <= _TYPICAL)


def _not_represented(model: Model, seen: np.ndarray, covered: np.ndarray, name: str) -> NotRepresented:
    return NotRepresented(
        name,
        f"{percent(1 - covered.mean())} of its spectra are unlike any of them (training values run from "
        f"{value_range(model.sample.values[:, model.preparation.columns])}; its own, in the same unit, from "
        f"{value_range(seen)}). This happens when leaf spectra meet a canopy, or the unit or land cover differs",
        "Train on labels drawn on the image, add such labels to the library, or mask the image to the area of interest",
    )


def _expectation(validation: Validation | None, other_sensor: bool) -> str:
    """Held-out training spectra can show what noise costs, but not what another scale, place or season does."""
    if validation is None:
        return ""
    figure = f"{percent(validation.accuracy, 0)} ({validation.scheme})"
    if not other_sensor:
        return f"Expect an overall accuracy of about {figure}."
    return (
        f"Expect an overall accuracy of at most {figure}. That is for the training spectra themselves: mixed pixels or "
        "another season can lower it by tens of points, so assess the result against reference data."
    )


def _fitted_again(
    model: Model, departure: Departure | None, other_sensor: bool, name: str, threads: int | None, progress: Progress
) -> Model:
    columns, seed = model.preparation.columns, model.recipe.seed
    notes = []
    if other_sensor:
        notes.append("The model was hardened against small errors of gain and wavelength.")
    if departure is not None:
        notes.append(
            f"{name} has {departure.ratio:.1f} times the noise and calibration error of the training spectra, "
            "so the model was trained on copies with the same."
        )

    def disturbed(sample: Sample, copies: int) -> Sample:
        rng = np.random.default_rng(seed)
        copied = sample.repeated(copies)
        if departure is not None:
            copied.values[:, columns] = departure.applied(sample.values[:, columns], copies, rng)
        return replace(copied, values=miscalibrated(copied.values, model.bands, rng)) if other_sensor else copied

    def fitted(sample: Sample, rows: int, part: Progress) -> tuple[Model, Sample]:
        rows = min(rows, _HARDENED_VALUES // len(model.bands))
        copies = int(np.clip(rows // len(sample.index), 1, _MOST_COPIES)) if notes else 1
        hard = disturbed(sample, copies)
        data = Labelled(Spectra(hard.values, model.bands, groups=hard.units), hard.index, model.classes)
        return fit_model(data, model.recipe.unscreened(), threads, part.quiet()), hard

    again, _ = fitted(model.sample, _HARDENED_ROWS, progress.part(0, 0.5))

    sample = model.sample.take(stratified_rows(model.sample.index, _CHECK_ROWS, seed))
    counts = np.zeros((len(model.classes),) * 2, np.int64)
    for (train, test), part in progress.part(0.5, 1).steps(sample.scheme.folds(_CHECK_FOLDS, seed)):
        tested = disturbed(sample.take(test[np.isin(sample.index[test], sample.index[train])]), 1)
        if len(tested.index):
            np.add.at(
                counts, (fitted(sample.take(train), _CHECK_ROWS, part)[0].predict(tested.values), tested.index), 1
            )
    scheme = model.validation.scheme if model.validation else "held-out spectra"
    validation = Validation(counts, scheme) if counts.any() else None

    adaptations = (*model.adaptations, *notes)
    for note in notes:
        progress.info(note)
    progress.info(f"The model was fitted again for {name}. {_expectation(validation, other_sensor)}".strip())
    model = replace(model, preparation=again.preparation, fit=again.fit)
    return replace(model, validation=validation, adaptations=adaptations)
