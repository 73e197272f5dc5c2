"""One image of a batch or a season, and what became of it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import NotRepresented, OrfError
from ..infestation.series import Series
from ..mapping.batch import ImageIdentity
from ..options.fields import source_name
from ..runtime.progress import Progress
from .records import Condition, MapFile, MapRecord, Painted, record_path
from .review import Decision
from .sources import Sources, changed, in_words

#: A correction does not outlast a change in these, since the map would then be of other ground or another picture.
_GROUND = frozenset({"image", "mask", "clouds"})
_ELSEWHERE = "The image did not come along when the results were moved. Its map counts as it was made."


@dataclass(eq=False)
class Scene:
    """An image with its map, or with the problem that kept it from one."""

    path: str  # of the image; only its name, if the image is not at hand
    image: ImageIdentity | None = None
    sources: Sources = field(default_factory=dict)  # of the map that it would get now
    opening_warnings: list[str] = field(default_factory=list)
    map: MapFile | None = None
    cover: MapFile | None = None  # if the job asks for it
    was_mapped: bool = False  # in this run
    problem: str = ""
    decision: Decision | None = None  # about its date, if one holds
    image_files: Sequence[str] = ()
    may_yet_map: bool = False  # It failed for what may pass, such as a full disk, and not for what the image shows.
    is_elsewhere: bool = False  # The results came from another computer with its map, and without the image.

    @classmethod
    def of_record(cls, file: MapFile, record: MapRecord) -> Scene:
        """The scene as the record of its map tells it, without opening the image."""
        return cls(record.image.name, record.image, record.sources, list(record.opening_warnings), file)

    def reread_files(self) -> None:
        """Compare its files with their records again, after they have been written."""
        self.map = self.map and MapFile.at(self.map.path)
        self.cover = self.cover and MapFile.at(self.cover.path)

    @contextmanager
    def attempt(self, progress: Progress) -> Iterator[None]:
        """An OrfError in the block fails this scene alone."""
        try:
            yield
        except OrfError as error:
            self.map = self.cover = None
            self.problem = str(error)
            failed_in_mapping = self.image is not None and not isinstance(error, NotRepresented)
            self.may_yet_map = failed_in_mapping or isinstance(error.__cause__, ImportError | PermissionError)
            progress.warn(f"{self.name} is not mapped. {error}")

    @property
    def name(self) -> str:
        """What to call the image."""
        return source_name(self.path)

    @property
    def files(self) -> list[MapFile]:
        """Its class map, and its cover fractions if it has any."""
        return [file for file in (self.map, self.cover) if file]

    @property
    def corrections(self) -> Sequence[Painted]:
        """What each polygon of its date did to the raster that counts."""
        record = self.files[-1].record if self.files else None
        return record.corrections if record else ()

    @property
    def is_accepted(self) -> bool:
        """Whether the user has looked at the map of its date, as that is now, and accepted it."""
        return self.decision is not None and not self.decision.is_left_out

    @property
    def is_left_out(self) -> bool:
        """Whether the user has left its date out of the series."""
        return self.decision is not None and self.decision.is_left_out

    @property
    def outdated(self) -> list[MapFile]:
        """The files that are to be made, or made again."""
        return [file for file in self.files if not self._stands(file)]

    @property
    def status(self) -> str:
        """One word for what became of it: failed, corrected, mapped or kept."""
        if not self.map:
            return "failed"
        if any(file.is_corrected for file in self.files):
            return "corrected"
        return "mapped" if self.was_mapped else "kept"

    @property
    def notes(self) -> list[str]:
        """What the user must know of its map, whenever that was made: corrections, and then warnings."""
        corrections = filter(None, map(self._correction_note, self.files))
        recorded = [text for file in self.files if file.record for text in file.record.warnings]
        absence = [_ELSEWHERE] if self.is_elsewhere else []
        return list(dict.fromkeys([*corrections, *absence, *self.opening_warnings, *recorded]))

    def _stands(self, file: MapFile) -> bool:
        if file.is_corrected:
            return _GROUND.isdisjoint(changed(file.sources, self.sources))
        return file.condition is Condition.AS_MADE and file.sources == self.sources

    def _correction_note(self, file: MapFile) -> str:
        if not file.is_corrected:
            return file.record.set_aside if file.record else ""
        note = f"{file.path.name} was corrected by hand, and is used as it is."
        if file is self.map and self.cover:
            note = f"{file.path.name} was corrected by hand. The cover fractions do not have that correction."
        if keys := changed(file.sources, self.sources):
            note += f" To have it made again, with {in_words(keys)}, move it out of its folder."
        return note


def recorded_scenes(series: Series) -> dict[str, list[Scene]]:
    """The scenes of each date as the records of its maps tell them, for a report that is given maps and no images."""
    scenes: dict[str, list[Scene]] = {}
    for each in series.maps:
        paths = [Path(tile.raster.path) for tile in each.tiles]
        files = [MapFile.at(path) for path in paths if os.path.isfile(record_path(path))]
        scenes[each.date] = [Scene.of_record(file, file.record) for file in files if file.record]
    return scenes
