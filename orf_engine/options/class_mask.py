"""Limiting a map to some classes of another."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeAlias

from ..errors import OrfError
from .fields import Kind, Options, PathLike, VectorSource, option


@dataclass(frozen=True)
class ClassMask:
    """A mask that is some classes of a map. It stands where the path of a mask raster does."""

    maps: tuple[PathLike, ...]  # one for every image, or one for each date
    classes: tuple[str, ...]  # names or codes
    area: MaskSource | None = None  # a mask that holds as well
    #: The date and the grid's digest of each map, found once for all the images.
    views: dict[PathLike, tuple[str | None, str]] = field(default_factory=dict, compare=False, repr=False)


#: Polygons, a raster, or some classes of a map.
MaskSource: TypeAlias = "VectorSource | ClassMask"


@dataclass(frozen=True, kw_only=True)
class WithinOptions(Options):
    """The classes of another map that alone get an answer."""

    within: tuple[PathLike, ...] = option(
        Kind.RASTERS,
        "Limit to classes of these maps",
        "To give an amount to the mats alone, say. One class map serves every image. Of several, each image takes "
        "the map of its date.",
        (),
        advanced=True,
    )
    within_classes: tuple[str, ...] = option(
        Kind.TEXTS, "Limit to these classes", "Their names or codes in those maps.", (), advanced=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.within) != bool(self.within_classes):
            raise OrfError(
                "'Limit to classes of these maps' (--within) and 'Limit to these classes' (--within-classes) go "
                "together. Give both."
            )

    def limited(self, area: MaskSource | None) -> MaskSource | None:
        """The mask that is those classes within an area."""
        return ClassMask(self.within, self.within_classes, area) if self.within else area
