"""`orf:compare`: classifiers side by side."""

from __future__ import annotations

from dataclasses import replace

from ..accuracy.splits import stratified_rows
from ..errors import OrfError
from ..files.outputs import Outputs
from ..jobs.compare import Compare
from ..jobs.job import Result
from ..model.model import Recipe, Validation
from ..model.storage import save_model
from ..model.validation import MAX_VALIDATION_ROWS, train
from ..report.comparison import comparison_report
from ..report.results import stage_results, write_results
from ..runtime.progress import Progress
from ..studies.comparison import compare
from .inputs import load_training, lost_classes


def run(job: Compare, outputs: Outputs, progress: Progress) -> Result:
    """Compare the classifiers, and save the most accurate if a model is asked for."""
    if not job.classifiers:
        raise OrfError("Choose at least one classifier.")
    table = stage_results(job.output, job.report, outputs)
    data = load_training(job, outputs, progress.part(0, 0.05))
    rows = stratified_rows(data.index, MAX_VALIDATION_ROWS, job.seed)
    if len(rows) < len(data):
        progress.info(f"The classifiers are compared on a sample of {len(rows):,} spectra.")
    recipes = [Recipe.of(job, classifier=name) for name in dict.fromkeys(job.classifiers)]
    found = compare(data.take(rows), data.scheme.take(rows), recipes, job.folds, job.threads, progress.part(0.05, 0.9))
    best = found.entries[0]
    if job.model:
        model = train(data, best.recipe, 0, job.threads, progress.part(0.9, 0.97)).model
        validation = Validation(best.matrix.counts, found.trials.scheme.title)
        save_model(replace(model, validation=validation), outputs.stage(job.model))
    report = comparison_report(found, data.classes)
    report.summary[0] += lost_classes(data)
    report.write(job.report, job, outputs)
    write_results(table, report.data["classifiers"])
    values = {"best": best.name, "overall_accuracy": best.accuracy.value, "kappa": best.kappa.value}
    return Result(report.summary[0], values)
