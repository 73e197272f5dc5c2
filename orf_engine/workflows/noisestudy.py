"""`orf:noisestudy`: accuracy against noise, for several classifiers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..accuracy.splits import stratified_rows
from ..errors import OrfError
from ..files.outputs import Outputs
from ..jobs.job import Result
from ..jobs.noisestudy import NoiseStudy
from ..model.training import Labelled
from ..preparation.pipeline import average_replicates
from ..report.noise_study import noise_study_report
from ..report.results import stage_results, write_results
from ..runtime.progress import Progress
from ..runtime.wording import counted
from ..spectra.classes import clean_labels, label_key
from ..studies.noise_study import Findings, NoiseExperiment
from .inputs import load_training, lost_classes

#: The study fits each classifier dozens of times, so a larger data set is sampled down to this.
MAX_ROWS = 5000
MAX_LEVELS, MAX_PARTS = 12, 24


def run(job: NoiseStudy, outputs: Outputs, progress: Progress) -> Result:
    """Run the study on all the data, or for each value of a field."""
    study = _checked_study(job)
    table = stage_results(job.output, job.report, outputs)
    # Replicates are averaged after the data are divided, so that no mean mixes two weeks or sites.
    data = load_training(replace(job, average_by=None), outputs, progress.part(0, 0.03))
    parts = _parts(data, job.by, progress) if job.by else {"": data}
    findings: dict[str, Findings] = {}
    for name, part in progress.part(0.03, 0.97).steps(list(parts)):
        try:
            findings[name] = study.run(_ready(parts[name], job, part), part)
        except OrfError as error:
            if not job.by:
                raise
            progress.warn(f"{job.by} {name} is left out. {error}")
    if not findings:
        raise OrfError(f"No value of '{job.by}' has enough spectra of two classes to train and to test.")
    report = noise_study_report(study, findings, data, [name for name in parts if name not in findings])
    report.summary[0] += lost_classes(data)
    report.write(job.report, job, outputs)
    write_results(table, report.data["results"])
    return Result(report.summary[0])


def _checked_study(job: NoiseStudy) -> NoiseExperiment:
    if not job.classifiers:
        raise OrfError("Choose at least one classifier.")
    if job.noise == "labels" and job.noise_on != "training":
        raise OrfError("Wrong labels can be given to the training spectra only: the test needs the true ones.")
    study = NoiseExperiment.of(job)
    if not 2 <= len(study.levels) <= MAX_LEVELS:
        raise OrfError(f"Give from 1 to {MAX_LEVELS - 1} percentages of noisy spectra besides 0, such as 10, 20, 30.")
    return study


def _parts(data: Labelled, field: str, progress: Progress) -> dict[str, Labelled]:
    """The spectra for each value of a column, in ascending order."""
    spectra = data.spectra
    known = ({} if spectra.groups is None else {"group": spectra.groups}) | dict(spectra.attributes)
    found = [column for name, column in known.items() if label_key(name) == label_key(field)]
    if not found:
        choices = f"Choose one of: {', '.join(known)}." if known else "They have none but the class and the bands."
        raise OrfError(f"The spectra have no column '{field}' to repeat the study by. {choices}")
    column = clean_labels(found[0], progress)
    texts = column.astype(str)
    if missing := np.sum(texts == ""):
        progress.warn(f"{counted(missing, 'spectrum', 'spectra')} without a value of '{field}': left out.")
    values = np.unique(column[texts != ""]).astype(str).tolist()
    if len(values) > MAX_PARTS:
        raise OrfError(f"'{field}' has {len(values):,} values, and the study can be repeated for at most {MAX_PARTS}.")
    return {value: data.take(texts == value) for value in values}


def _ready(data: Labelled, job: NoiseStudy, progress: Progress) -> Labelled:
    if job.average_by:
        data = Labelled.of(average_replicates(data.spectra, job.average_by))
    if np.ptp(data.index) == 0:
        raise OrfError("It has only one class.")
    if len(data) > MAX_ROWS:
        progress.info(f"The study uses a sample of {MAX_ROWS:,} of the {len(data):,} spectra.")
        data = data.take(stratified_rows(data.index, MAX_ROWS, job.seed))
    return data
