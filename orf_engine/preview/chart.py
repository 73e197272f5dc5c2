"""The panel's small chart of the class spectra."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from ..report.charts import band_axis, broken_line

if TYPE_CHECKING:
    from .session import Pixel
    from .training_set import Lesson


def draw_lesson(axes: Axes, lesson: Lesson, pixel: Pixel | None) -> None:
    """Replace the chart by each class's mean spectrum, with the dropped ranges shaded and the pixel on top."""
    for artist in (*axes.lines, *axes.patches, *filter(None, [axes.get_legend()])):
        artist.remove()
    places = band_axis(axes, lesson.bands)
    for mean, colour in zip(lesson.means, lesson.classes.colours, strict=True):
        axes.plot(*broken_line(places, mean), color=colour, linewidth=1.2)
    if pixel is not None:
        line = broken_line(band_axis(axes, pixel.bands), pixel.values)
        axes.plot(*line, color="black", linewidth=1.2, linestyle=(0, (3, 1)), label="This pixel")
        axes.legend(frameon=False, fontsize=8, borderpad=0)
    axes.relim()
    axes.autoscale(axis="y")
    axes.set_xlim(places.min() - 0.5, places.max() + 0.5)
    for low, high in lesson.recipe.steps.dropped:
        axes.axvspan(low, high, color="#8c8c8c", alpha=0.3, linewidth=0, zorder=3)
    axes.tick_params(labelsize=8)
    axes.xaxis.label.set_fontsize(8)
