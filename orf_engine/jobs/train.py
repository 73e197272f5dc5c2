"""Options of `orf:train`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import repeat
from typing import ClassVar

from ..errors import OrfError
from ..options.amount import AMOUNT_FIGURES, refuse_class_options
from ..options.classifier import ROW_LIMITS, ClassifierOptions
from ..options.fields import REQUIRED, Group, Kind, Need, PathLike, VectorSource, option
from ..options.inputs import ImageLabels, Seeded, Threaded, TrainingData, levels_option, report_option
from ..options.preparation import PreparationOptions
from .job import Job


@dataclass(frozen=True, kw_only=True)
class Train(TrainingData, ClassifierOptions, PreparationOptions, Seeded, Threaded, Job):
    """Trains a classifier on labelled spectra, and reports how accurate it is.

    Give an image with its labels: points or polygons and the field that holds their class, or a label raster.
    Or give a library: a file or a folder of spectra. Both together work too. The other defaults need no tuning.

    The accuracy is that to expect of the map. It comes from spectra that were held out of training: whole blocks of
    the image, or whole groups of a table.
    With more images, each is left out in turn, which gives the accuracy to expect next month.
    The saved model uses all the data.

    The labels may also be an amount, such as percent damage. The report then has observed against predicted.
    """

    id = "train"
    command = "train"
    title = "Train classifier"
    group = Group.MAPPING
    tags = ("fit", "model", "supervised", "random forest", "svm", "library", "regression", "amount")
    returns: ClassVar = {
        "overall_accuracy": (Kind.NUMBER, "Overall accuracy"),
        "kappa": (Kind.NUMBER, "Kappa"),
        **AMOUNT_FIGURES,
    }

    continuous: bool = option(
        Kind.FLAG,
        "The labels are an amount",
        "A number such as percent damage, cover or nitrogen, and not a class. The model gives it with an interval.",
        False,
    )
    more_rasters: tuple[PathLike, ...] = option(
        Kind.RASTERS,
        "More images",
        "Other dates or places, from the same sensor. The labels above serve them all, unless they have their own. "
        "With a field named 'date', each label trains on the image of its date.",
        (),
    )
    more_labels: tuple[VectorSource, ...] = option(
        Kind.VECTORS,
        "Labels of the other images",
        "A layer for each of the other images, in their order, with the same class field. Needed where the cover "
        "differs between dates.",
        (),
    )
    more_label_rasters: tuple[PathLike, ...] = option(
        Kind.RASTERS, "Label rasters of the other images", "In place of layers.", (), advanced=True
    )
    levels: tuple[str, ...] = levels_option()
    folds: int = option(
        Kind.INTEGER, "Validation folds", "0 skips the validation.", 5, minimum=0, maximum=20, advanced=True
    )
    noise_share: float = option(
        Kind.NUMBER,
        "Simulated noise: percentage of training spectra",
        "White noise is added to this share of the training spectra. Spectra held out for validation stay clean.",
        0.0,
        minimum=0,
        maximum=100,
        advanced=True,
    )
    snr: float = option(
        Kind.NUMBER,
        "Simulated noise: signal-to-noise ratio",
        "The variance of a spectrum over the variance of its noise.",
        1.0,
        minimum=1e-6,
        needs=Need("with a percentage of spectra that get simulated noise", lambda job: job.noise_share).strict(),
        advanced=True,
    )
    model: PathLike = option(Kind.NEW_FILE, "Model", default=REQUIRED, extension="orf", key="OUTPUT_MODEL")
    report: PathLike | None = report_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.continuous:
            refuse_class_options(self, ("levels", "rename_classes", "target_class", "balance", "noise_share"))
            if self.classifier in ROW_LIMITS:
                raise OrfError(f"An amount is learnt with a forest, and not with the classifier '{self.classifier}'.")
            if self.folds < 2:
                raise OrfError("An amount's intervals come from its validation, so that needs at least 2 folds.")
        if self.more_rasters and (self.raster is None or (self.labels is None and self.label_raster is None)):
            raise OrfError("'More images' add to a first one. Give that as 'Image', with its labels.")
        counts = [count for count in (len(self.more_labels), len(self.more_label_rasters)) if count]
        if counts not in ([], [len(self.more_rasters)]):
            raise OrfError(
                f"The other images number {len(self.more_rasters)}, and their labels {sum(counts)}. Give one layer or "
                "one label raster for each, all of one kind; or none, to use the first image's labels for all."
            )

    def labelled_images(self) -> list[ImageLabels]:
        """Each image with its labels."""
        first = self.block(ImageLabels)
        if self.raster is None or (self.labels is None and self.label_raster is None):
            return []
        labels = [*((layer, None) for layer in self.more_labels), *((None, path) for path in self.more_label_rasters)]
        pairs = zip(self.more_rasters, labels or repeat((self.labels, self.label_raster)), strict=False)
        return [
            first,
            *(replace(first, raster=image, labels=layer, label_raster=path) for image, (layer, path) in pairs),
        ]
