"""Band selection and feature construction: seven methods behind one table of names."""

from __future__ import annotations

from ..runtime.progress import SILENT, Progress
from .boruta import select_boruta
from .elimination import select_by_importance
from .forward import select_forward
from .genetic import evolve_features
from .nssa import select_nssa
from .projections import select_lda, select_pca
from .task import Selection, Task

_METHODS = {
    "forward": select_forward,
    "importance": select_by_importance,
    "boruta": select_boruta,
    "nssa": select_nssa,
    "pca": select_pca,
    "lda": select_lda,
    "gp": evolve_features,
}


def select(method: str, task: Task, progress: Progress = SILENT) -> Selection:
    """Run one method. It sees nothing but the task's rows."""
    return _METHODS[method](task, progress)
