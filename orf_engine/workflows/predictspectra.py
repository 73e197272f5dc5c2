"""`orf:predictspectra`: a class for each spectrum of a table."""

from __future__ import annotations

import numpy as np

from ..files.outputs import Outputs, write_csv
from ..jobs.job import Result
from ..jobs.predictspectra import PredictSpectra
from ..model.adaptation import Profile, adapt, input_columns
from ..model.model import Model
from ..model.storage import load_model, save_model
from ..options.fields import source_name
from ..report.reliability import what_was_done
from ..runtime.progress import Progress
from ..runtime.wording import counted, percent
from ..spectra.classes import label_key
from ..spectra.core import Spectra
from .inputs import load_spectra

_CHUNK = 2048


def run(job: PredictSpectra, outputs: Outputs, progress: Progress) -> Result:
    """Classify spectra. One that lacks a value that the model needs keeps its row, without a class."""
    model = load_model(job.model)
    spectra = load_spectra(job, outputs, progress.part(0, 0.3))
    name = source_name(job.spectra or job.spectra_folder or job.spectra_layer)
    spectra = spectra.take_bands(np.isfinite(spectra.values).any(axis=0))
    profile = Profile.of(spectra, name)
    adapted = adapt(
        model, profile, refit=job.adapt, force=job.force, threads=job.threads, progress=progress.part(0.3, 0.8)
    )
    model = adapted.model
    progress.info(what_was_done(adapted, name))
    probabilities, unlike = _classify(model, spectra, progress.part(0.8, 1))
    complete = np.isfinite(probabilities[:, 0])
    predicted = np.where(complete, np.array(model.classes.names)[probabilities.argmax(axis=1)], "")
    if not complete.all():
        progress.warn(f"{counted((~complete).sum(), 'spectrum has', 'spectra have')} missing values, and no class.")
    if unlike.any():
        progress.warn(f"{counted(unlike.sum(), 'spectrum is', 'spectra are')} unlike the training data; see the table.")

    blank = np.array(None)
    shares = np.where(complete[:, None], probabilities.astype(float).round(4), blank)
    results = {
        "predicted": predicted,
        "confidence": np.where(complete, probabilities.max(axis=1).astype(float).round(4), blank),
        "unlike_training": np.where(complete, np.where(unlike, "yes", "no"), ""),
        **{f"p_{name}": shares[:, k] for k, name in enumerate(model.classes.names)},
    }
    described = {"label": spectra.labels, "group": spectra.groups, **spectra.attributes}
    if spectra.coordinates is not None:
        described["x"], described["y"] = spectra.coordinates.T
    columns = {
        f"source {key}" if key in results else key: column for key, column in described.items() if column is not None
    }
    columns |= results
    write_csv(
        outputs.stage(job.output), list(columns), zip(*(column.tolist() for column in columns.values()), strict=True)
    )
    if job.save_model:
        save_model(model, outputs.stage(job.save_model))
    return _result(model, spectra, predicted)


def _classify(model: Model, spectra: Spectra, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """Spectra x classes probabilities, NaN for an incomplete spectrum; and which are unlike the training data."""
    values = spectra.values[:, input_columns(model, spectra.bands)]
    probabilities = np.full((len(values), len(model.classes)), np.nan, np.float32)
    unlike = np.zeros(len(values), bool)
    complete = np.flatnonzero(np.isfinite(values).all(axis=1))
    for rows, _ in progress.steps(np.array_split(complete, 1 + len(complete) // _CHUNK)):
        block = model.in_training_units(values[rows].T)
        probabilities[rows], unlike[rows] = model.block_probabilities(block).T, model.novelty.score(block) > 1
    return probabilities, unlike


def _result(model: Model, spectra: Spectra, predicted: np.ndarray) -> Result:
    summary = f"Classified {counted((predicted != '').sum(), 'spectrum', 'spectra')}."
    known = set(map(label_key, model.classes.names))
    pairs = zip([] if spectra.labels is None else spectra.labels, predicted, strict=False)
    agree = [label_key(label) == label_key(stated) for label, stated in pairs if stated and label_key(label) in known]
    if not agree:
        return Result(summary)
    share = sum(agree) / len(agree)
    summary += f" Of the {len(agree):,} that are labelled with one of the model's classes, {percent(share)} agree."
    return Result(summary, {"overall_accuracy": share})
