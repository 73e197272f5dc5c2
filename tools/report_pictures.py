"""Take the charts in docs/images from reports on the simulated site: `python -m tools.report_pictures`."""

from __future__ import annotations

import base64
import re
import tempfile
from pathlib import Path

from orf_engine.jobs import job_class
from orf_engine.jobs.demo import SAMPLE_DATA

from .screenshots import IMAGES

#: Picture -> the job, and which of its report's charts.
_CHARTS = {"select-bands": ("selectbands", 1), "compare": ("compare", 0), "noise-study": ("noisestudy", 0)}


def main() -> None:
    """Run each job on the sample library."""
    with tempfile.TemporaryDirectory() as folder:
        for name, (job_id, chart) in _CHARTS.items():
            report = Path(folder, f"{name}.html")
            options: dict = {"spectra": SAMPLE_DATA / "library.csv", "report": report}
            if job_id == "selectbands":
                options |= {"count": 6, "output": Path(folder, "bands.features")}
            job_class(job_id)(**options).run()
            charts = re.findall(r"data:image/png;base64,([^\"]+)", report.read_text(encoding="utf-8"))
            (IMAGES / f"{name}.png").write_bytes(base64.b64decode(charts[chart]))


if __name__ == "__main__":
    main()
