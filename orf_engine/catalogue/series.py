"""Fetching many days side by side. One that fails is named, and the rest go on."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import partial
from typing import TypeVar

from ..errors import OrfError
from ..files.outputs import Outputs
from ..options.fields import Options
from ..runtime.progress import Progress
from .folder import Day, ImageFolder, is_hidden
from .granules import Granule, Tiles
from .mosaic import Mosaics, with_stand_ins
from .network import Network

R = TypeVar("R")
Days = Mapping[datetime.date, Tiles]

#: A day waits for its mask before its bands start, so many days with few bands each keep the connections busiest.
_FEWEST_BANDS_AT_ONCE = 3
#: The days whose files' sizes stand for all.
_SAMPLE_DAYS = 3


class Series:
    """The new days of a folder."""

    def __init__(self, network: Network, folder: ImageFolder, most_hidden: float) -> None:
        self.failures: dict[datetime.date, str] = {}
        self._network = network
        self._folder = folder
        self._most_hidden = most_hidden
        self._mosaics = Mosaics(network, folder.site, folder.satellite, folder.bands)
        self._files = network.files_at_once

    def survey(self, days: Days, progress: Progress) -> dict[datetime.date, Day]:
        """How much of the lake is hidden on each day, from the cloud masks alone."""

        def look(date: datetime.date, granules: list[Granule]) -> Day:
            sky = self._mosaics.sky(granules)
            return Day(sky.hidden, sky.whole, len(days[date]))

        found: dict[datetime.date, Day] = {}
        with closing(self._each(look, days, self._files, progress, lambda: len(found) / len(days))) as answers:
            for date, day in answers:
                found[date] = day
        return found

    def megabytes(self, days: Days) -> float:
        """About how much the days will download, from the headers of the first that can be read."""
        for tiles in list(days.values())[:_SAMPLE_DAYS]:
            with suppress(OrfError):
                size = with_stand_ins(tiles, lambda granules: self._mosaics.download_bytes(self._mosaics.sky(granules)))
                return size * len(days) / 1e6
        return self._folder.site.lake.size * len(self._folder.bands) * 2 * len(days) / 1e6

    def download(self, days: Days, progress: Progress) -> list[datetime.date]:
        """Fetch the days, and return those that gave an image. Each is kept as soon as it is whole."""
        bands_at_once = min(max(self._files // max(len(days), 1), _FEWEST_BANDS_AT_ONCE), self._files)
        bands_done = dict.fromkeys(days, 0)

        def count_band(date: datetime.date) -> None:
            bands_done[date] += 1

        def fetch(date: datetime.date, granules: list[Granule]) -> Day:
            sky = self._mosaics.sky(granules)
            day = Day(sky.hidden, sky.whole, len(days[date]))
            if not is_hidden(sky.hidden, self._most_hidden):  # A stand-in has a mask of its own.
                with Outputs(Options(), progress) as outputs:
                    path = self._folder.stage(date, outputs)
                    self._mosaics.write(sky, path, bands_at_once, partial(count_band, date))
                day = day._replace(file=path.name)
            self._folder.note({date: day})
            return day

        def share_done() -> float:
            return min(sum(bands_done.values()) / len(days) / len(self._folder.bands), 1)

        fetched = []
        with closing(self._each(fetch, days, self._files // bands_at_once, progress, share_done)) as answers:
            for date, day in answers:
                if day.file:
                    progress.info(f"{date}: {1 - day.hidden:.0%} of the lake is seen.")
                    fetched.append(date)
        return fetched

    def _each(
        self,
        work: Callable[[datetime.date, list[Granule]], R],
        days: Days,
        at_once: int,
        progress: Progress,
        share_done: Callable[[], float],
    ) -> Generator[tuple[datetime.date, R], None, None]:
        """The result of each day that does not fail."""
        with ThreadPoolExecutor(at_once, thread_name_prefix="orf") as pool:
            futures = {date: pool.submit(with_stand_ins, tiles, partial(work, date)) for date, tiles in days.items()}
            try:
                for date, future in futures.items():
                    while not wait([future], 0.1).done:
                        progress.update(share_done())
                    progress.update(share_done())
                    try:
                        yield date, future.result()
                    except OrfError as error:
                        self.failures[date] = str(error)
                        progress.warn(f"{date} could not be fetched. {error}")
            except BaseException:
                self._network.stop()
                pool.shutdown(cancel_futures=True)
                raise
