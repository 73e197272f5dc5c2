"""`orf:collectspectra`: files, folders or labelled pixels into one table."""

from __future__ import annotations

from pathlib import Path

from ..errors import OrfError
from ..files import Outputs
from ..jobs.collectspectra import CollectSpectra
from ..jobs.fields import Result
from ..progress import Progress
from ..report.words import counted
from ..spectra.writers import write_spectra
from .inputs import load_spectra


def run(job: CollectSpectra, outputs: Outputs, progress: Progress) -> Result:
    """Read the spectra, and write them as CSV."""
    output = Path(job.output)
    if output.suffix.lower() not in (".csv", ".txt"):
        raise OrfError(f"The table is written as CSV, so name it {output.stem}.csv.")
    spectra = load_spectra(job, outputs, progress.part(0, 0.5))
    write_spectra(outputs.stage(output), spectra, progress.part(0.5, 1))
    classes = set() if spectra.labels is None else set(spectra.labels.tolist()) - {""}
    summary = (
        f"Collected {counted(len(spectra), 'spectrum', 'spectra')} of {counted(len(spectra.bands), 'band')}, "
        f"{'in ' + counted(len(classes), 'class', 'classes') if classes else 'without classes'}, into {output.name}."
    )
    return Result(summary, {"spectrum_count": len(spectra), "band_count": len(spectra.bands)})
