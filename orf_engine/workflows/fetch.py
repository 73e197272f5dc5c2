"""`orf:fetch`: search the catalogues, look at the cloud over the lake, and download the clear days that are new."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path

from ..catalogue.satellites import choose_satellite
from ..errors import OrfError
from ..files.outputs import Outputs
from ..infestation.zones import read_zones
from ..jobs.fetch import Fetch, FetchOptions
from ..jobs.job import Result
from ..jobs.monitor import Monitor
from ..raster.discovery.finding import find_images
from ..raster.formats.dataset import small_cache
from ..runtime.progress import Progress
from ..runtime.wording import counted, listed, number

_SEARCHED = 0.03  # of the bar
_SURVEYED = 0.15
_DATES_NAMED = 10


def run(job: Fetch, outputs: Outputs, progress: Progress) -> Result:
    """Each image is kept as soon as it is whole, so a run that is stopped loses no work."""
    try:
        from ..catalogue.folder import ImageFolder, is_hidden
        from ..catalogue.network import Network
        from ..catalogue.search import search
        from ..catalogue.series import Series
    except ImportError as error:
        raise OrfError(
            f"Fetching images needs the library pystac-client ({error}). In QGIS, add it with Raster > Oblique Forest "
            "> Install libraries. Elsewhere, run: pip install pystac-client"
        ) from error
    zones, _ = read_zones(job.zones, None)
    if zones is None:
        raise OrfError("Give the lake's outline.")
    satellite = choose_satellite(job.satellite, job.collection)
    folder = ImageFolder(Path(job.output), zones, satellite, job.margin)
    most_hidden = job.max_cloud / 100
    first, last = job.period()
    with small_cache(megabytes=1), Network(progress, folder.site.lake.size) as network:
        found = search(network, job.catalogue or satellite.catalogues, satellite, folder.site, (first, last), progress)
        progress.update(_SEARCHED)
        offered = {band for tiles in found.values() for copies in tiles for band in copies[0].assets}
        folder.bands = folder.bands or [band for band in satellite.bands if band in offered]
        if found and not folder.bands:
            raise OrfError(f"The images found have none of {satellite.name}'s bands. Choose another collection.")
        new = {date: tiles for date, tiles in found.items() if not folder.is_settled(date, tiles, most_hidden)}
        progress.info(f"Found {counted(len(found), 'date')}, {len(new):,} of them new. Looking for cloud on the lake.")
        series = Series(network, folder, most_hidden)
        surveyed = series.survey(new, progress.part(_SEARCHED, _SURVEYED))
        hidden = {date: day for date, day in surveyed.items() if is_hidden(day.hidden, most_hidden)}
        clear = {date: new[date] for date in surveyed if date not in hidden}
        megabytes = series.megabytes(clear)
        summary = f"{counted(len(clear), 'new date')} to fetch, about {number(megabytes, int(megabytes < 10))} MB."
        dates = list(clear)
        if not job.estimate:
            progress.info(summary)
            if hidden:
                folder.note(hidden)
            dates = series.download(clear, progress.part(_SURVEYED, 1))
            summary = f"Fetched {counted(len(dates), 'new date')}. The folder has {len(folder.images()):,}."
    failed = [str(date) for date in sorted(series.failures)]
    if failed and len(failed) == len(found):
        raise OrfError(f"No date could be fetched. {failed[0]}: {series.failures[min(series.failures)]}")
    if not found:
        summary = f"No {satellite.name} image of {zones.name} was found from {first} to {last}."
    if hidden:
        summary += f" The lake is hidden on {counted(len(hidden), 'other date')}."
    if failed:
        named = failed if len(failed) <= _DATES_NAMED else [*failed[:_DATES_NAMED], "more"]
        summary += f" Failed, and tried again on the next run: {listed(named)}."
    counts = {"dates": len(dates), "megabytes": megabytes, "hidden": len(hidden), "failed": len(failed)}
    return Result(summary, {"images": folder.images(), **counts}, complete=not failed)


def fetch_first(job: Monitor, progress: Progress) -> tuple[Monitor, Result]:
    """Fetch a monitor's new images, and return it as a job on images that are at hand.

    They go into its folder of images, or else into one among its results. If nothing can be fetched, a folder that
    has images already is still reported on.
    """
    if job.zones is None:
        raise OrfError("To fetch images, give the lake's outline as the zones.")
    named = (path for path in map(Path, job.rasters) if path.is_dir() or not (path.exists() or path.suffix))
    folder = Path(job.folder or next(named, Path(job.output, "images")))
    try:
        result = Fetch(zones=job.zones, output=folder, **asdict(job.block(FetchOptions))).run(progress)
    except OrfError as error:
        if not (folder.is_dir() and find_images([folder])):
            raise
        progress.warn(str(error))
        result = Result(f"Nothing was fetched. {error}", complete=False)
    if not (folder.is_dir() and find_images([folder])):
        raise OrfError(f"{result.summary} There is nothing to map: try other dates.")
    progress.info(result.summary)
    return replace(job, folder=folder, **asdict(FetchOptions())), result
