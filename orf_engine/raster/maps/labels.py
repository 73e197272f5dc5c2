"""Which pixels of a grid a layer or a label raster labels, and as what."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...errors import OrfError
from ...files.text import UNDECODED
from ...geo.alignment import aligned, reproject
from ...geo.features import Features
from ...geo.grid import Grid, strips
from ...geo.rasterize import Runs, footprints, spread
from ...options.fields import PathLike, source_name
from ...readers.amounts import ADVICE
from ...readers.attributes import clean_groups
from ...readers.column_names import GROUP_NAMES, LABEL_NAMES, find_bands, key
from ...readers.header import text_columns
from ...readers.sheet import as_text
from ...runtime.progress import Progress
from ...runtime.wording import counted
from ...spectra.classes import MAX_CLASSES, Classes, clean_labels, is_unknown
from ..formats.dataset import open_raster, reading
from .legend import read_legend
from .writing import refuse_amount_raster


@dataclass(frozen=True, eq=False)
class LabelledPixels:
    """Pixels in row order, numbered row x width + column, with what `Spectra` keeps about them."""

    name: str  # of the layer or raster
    pixels: np.ndarray
    labels: np.ndarray
    groups: np.ndarray | None = None
    attributes: Mapping[str, np.ndarray] = field(default_factory=dict)
    colours: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, int] = field(default_factory=dict)
    lost_classes: tuple[str, ...] = ()  # of features that lie off the grid, or only under those of other classes


def layer_pixels(
    features: Features, grid: Grid, label_field: str | None, group_field: str | None, limit: int, progress: Progress
) -> LabelledPixels:
    """The pixels under labelled features, each once, and about `limit` at most."""
    label_field = label_field or usual_field(features, LABEL_NAMES)
    if not label_field:
        raise OrfError(f"Choose the class field of {features.name}. Its fields are: {', '.join(features.fields)}.")
    labels = _feature_labels(features, label_field, progress)
    labelled = labels != "" if labels.dtype.kind == "U" else np.ones(len(labels), bool)
    if not labelled.any():
        raise OrfError(f"{features.name} has no features with a value in the field '{label_field}'.")
    if not labelled.all():
        progress.warn(f"{features.name}: {counted(np.sum(~labelled), 'feature')} without a class, left out.")
    runs = footprints(reproject(features, grid.crs), grid)
    runs = runs.take(labelled[runs.feature])
    _check_placed(features, runs, labelled, progress)
    runs, links = _without_overlaps(runs, labels, features.name, progress)
    pixels, owners = _listed(runs, limit, features.name, progress)
    group_field = group_field or usual_field(features, GROUP_NAMES)
    groups = clean_groups(features.column(group_field)) if group_field else None
    if groups is None and any(geometry and geometry["type"] != "Point" for geometry in features.geometries):
        groups = _connected(len(features), links)
    attributes = _other_fields(features, (label_field, group_field))
    return LabelledPixels(
        features.name,
        pixels,
        clean_labels(labels[owners].tolist()),
        None if groups is None else groups[owners],
        # Python strings are shared between a polygon's pixels.
        {name: column.astype(object)[owners] for name, column in attributes.items()},
        lost_classes=tuple(map(str, np.setdiff1d(labels[labelled], labels[owners]))),
    )


def usual_field(features: Features, usual: frozenset[str]) -> str | None:
    """The one field with a usual name, such as those in `LABEL_NAMES`, if there is one."""
    fitting = [name for name in features.fields if key(name) in usual]
    if len(fitting) > 1:
        raise OrfError(f"{features.name} has fields {' and '.join(map(repr, fitting))}. Say which one to use.")
    return fitting[0] if fitting else None


def _other_fields(features: Features, used: tuple[str | None, ...]) -> dict[str, np.ndarray]:
    """The fields as text, without band values from another image, or a used field with a name such as 'class'."""
    names = list(features.fields)
    bands = find_bands(names)
    left_out = {key(name) for name in used if name} & (LABEL_NAMES | GROUP_NAMES)
    if bands and len(bands.columns) > 2:
        left_out |= {key(names[column]) for column in bands.columns}
    names = [name for name in names if key(name) not in left_out]
    return text_columns(names, ([as_text(value) for value in features.fields[name]] for name in names))


def _feature_labels(features: Features, label_field: str, progress: Progress) -> np.ndarray:
    values = features.column(label_field)
    if any(isinstance(value, str) and len(value) > 255 for value in values):
        raise OrfError(f"The field '{label_field}' of {features.name} holds long texts, not class names.")
    if spoilt := next((value for value in values if isinstance(value, str) and UNDECODED in value), None):
        raise OrfError(
            f"The class '{spoilt}' of {features.name} is not in UTF-8. Save a table as 'CSV UTF-8' or as XLSX. "
            "In QGIS, set a layer's encoding in its properties, under Source, and save it as a GeoPackage."
        )
    return clean_labels(values, progress)


def _check_placed(features: Features, runs: Runs, labelled: np.ndarray, progress: Progress) -> None:
    if not len(runs.feature):
        if not any(features.geometries):
            raise OrfError(f"{features.name} has no points or polygons, only a table.")
        advice = "Check its coordinate system."
        if not features.crs:
            advice = "It states no coordinate system: assign it one, or head columns of degrees 'lon' and 'lat'."
        raise OrfError(f"The labels miss the image: no feature of {features.name} overlaps it. {advice}")
    if missed := labelled.sum() - len(np.unique(runs.feature)):
        progress.warn(f"{features.name}: {counted(missed, 'feature')} outside the image, left out.")


def _without_overlaps(runs: Runs, labels: np.ndarray, name: str, progress: Progress) -> tuple[Runs, np.ndarray]:
    """Runs in order that share no pixel, and the pairs (2 x n) of features of one class that overlapped.

    Pixels that features of different classes claim are left out. Others go to the first feature that claims them.
    """
    cuts = np.unique(np.concatenate([runs.start, runs.stop]))
    first = np.searchsorted(cuts, runs.start)
    piece, run = spread(first, np.searchsorted(cuts, runs.stop) - first)
    order = np.lexsort((runs.feature[run], piece))
    claimant = runs.feature[run][order]
    pieces, firsts, piece = np.unique(piece[order], return_index=True, return_inverse=True)
    owner = claimant[firsts]
    classes = np.unique(labels, return_inverse=True)[1]
    clash = classes[claimant] != classes[owner[piece]]
    disputed = np.bincount(piece, clash) > 0
    merged = Runs(cuts[pieces], cuts[pieces + 1], owner)
    if disputed.any():
        example = np.argmax(clash)
        pair = f"such as '{labels[owner[piece[example]]]}' and '{labels[claimant[example]]}'"
        if disputed.all():
            raise OrfError(f"Every labelled pixel of {name} lies where features of different classes overlap, {pair}.")
        count = counted(np.sum((merged.stop - merged.start)[disputed]), "pixel")
        progress.warn(f"{name}: {count} left out where features of different classes overlap, {pair}.")
        if len(lost := np.setdiff1d(labels[claimant], labels[owner[~disputed]])):
            progress.warn(f"{name}: the overlaps leave no pixels of: {', '.join(map(str, lost))}.")
    return merged.take(~disputed), np.stack([owner[piece], claimant])[:, ~clash & (claimant != owner[piece])]


def _connected(count: int, links: np.ndarray) -> np.ndarray:
    """A number from 1 for each feature, shared by features that are linked."""
    if not links.size:
        return np.arange(1, count + 1)
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    graph = coo_matrix((np.ones(links.shape[1]), tuple(links)), shape=(count, count))
    return connected_components(graph, directed=False)[1] + 1


def _listed(runs: Runs, limit: int, name: str, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """The pixels of ordered runs, thinned if need be, and the feature of each."""
    runs = runs.take(np.argsort(runs.feature, kind="stable"))
    lengths = runs.stop - runs.start
    ranks = _thinned(np.bincount(runs.feature, lengths).astype(np.int64), limit, name, "feature", progress)
    ends = np.cumsum(lengths)
    run = np.searchsorted(ends, ranks, side="right")
    pixels = runs.stop[run] - (ends[run] - ranks)
    order = np.argsort(pixels)
    return pixels[order], runs.feature[run][order]


def _thinned(sizes: np.ndarray, limit: int, name: str, unit: str, progress: Progress) -> np.ndarray:
    """Which pixels to keep, as ranks when the pixels of each feature or class in turn are counted.

    Small ones stay whole. The others keep equally many, one at random from each equal stretch of their pixels.
    """
    if sizes.sum() <= limit:
        return np.arange(sizes.sum())
    ordered = np.sort(sizes)
    shares = (limit - np.cumsum(ordered) + ordered) // np.arange(len(sizes), 0, -1)
    cap = max(1, shares[np.argmax(shares < ordered)])
    kept = np.minimum(sizes, cap)
    progress.warn(
        f"{name} labels {sizes.sum():,} pixels, which are thinned evenly to {kept.sum():,}: at most {cap:,} a {unit}."
    )
    number, part = spread(np.zeros(len(sizes), np.int64), kept)
    low, high = (step * sizes[part] // kept[part] for step in (number, number + 1))
    return (np.cumsum(sizes) - sizes)[part] + np.random.default_rng(0).integers(low, high)


def raster_pixels(path: PathLike, grid: Grid, zero_is_class: bool, limit: int, progress: Progress) -> LabelledPixels:
    """The labelled pixels of a label raster, on `grid`, and `limit` at most."""
    name = source_name(path)
    with open_raster(path) as dataset:
        refuse_amount_raster(dataset)
        if dataset.count != 1:
            raise OrfError(f"The label raster {name} has {dataset.count} bands. It needs one, of class codes.")
        legend = read_legend(dataset)
        skipped = unlabelled_codes(dataset, legend, zero_is_class, progress)
        with aligned(dataset, grid) as view:
            pixels, codes = _coded_pixels(view, skipped, limit, name, progress)
    if not legend:
        return LabelledPixels(name, pixels, codes)
    names = dict(zip(legend.codes, legend.names, strict=True))
    found, index = np.unique(codes, return_inverse=True)
    titles = clean_labels([names.get(code, code) for code in found.tolist()], progress)
    stated_codes = dict(zip(titles.astype(str).tolist(), found.tolist(), strict=True))
    colours = dict(zip(legend.names, legend.colours, strict=True))
    return LabelledPixels(name, pixels, titles[index], colours=colours, codes=stated_codes)


def unlabelled_codes(dataset: Any, legend: Classes | None, zero_is_class: bool, progress: Progress) -> set[int]:
    """The codes of a label raster that stand for no class, besides its no-data value."""
    names = dict(zip(legend.codes, legend.names, strict=True)) if legend else {}
    skipped = {code for code, name in names.items() if is_unknown(name)}
    if zero_is_class:
        skipped.discard(0)
    elif 0 not in names and dataset.nodata is None:
        skipped.add(0)
    if skipped:
        listed = (f"{code} ({names[code]})" if code in names else str(code) for code in sorted(skipped))
        progress.info(f"{source_name(dataset.name)}: pixels of {' and '.join(listed)} are taken as unlabelled.")
    return skipped


def _coded_pixels(view: Any, skipped: set[int], limit: int, name: str, progress: Progress) -> tuple[np.ndarray, ...]:
    """Pick labelled pixels, with their codes. The first pass counts the classes, and the second picks from each."""
    counts: Counter[int] = Counter()
    for _, codes in _strips(view, skipped, name, progress.part(0, 0.5)):
        found, sizes = np.unique(codes, return_counts=True)
        counts.update(dict(zip(found[: MAX_CLASSES + 1].tolist(), sizes.tolist(), strict=False)))
        if len(counts) > MAX_CLASSES:
            raise OrfError(f"The label raster {name} has more than {MAX_CLASSES} different values. {ADVICE}")
    if not counts:
        raise OrfError(f"The labels miss the image: {name} has no labelled pixels on it, only zeros or no-data.")
    classes, sizes = np.array(sorted(counts.items())).T
    ranks = _thinned(sizes, limit, name, "class", progress)
    passed = np.cumsum(sizes) - sizes
    picked = []
    for pixels, codes in _strips(view, skipped, name, progress.part(0.5, 1)):
        index = np.searchsorted(classes, codes).astype(np.uint8)
        here = np.bincount(index, minlength=len(classes))
        order = np.argsort(index, kind="stable")
        low, high = np.searchsorted(ranks, passed), np.searchsorted(ranks, passed + here)
        wanted, of_class = spread(low, high - low)
        chosen = np.sort(order[ranks[wanted] - passed[of_class] + (np.cumsum(here) - here)[of_class]])
        picked.append((pixels[chosen], codes[chosen]))
        passed += here
    return tuple(map(np.concatenate, zip(*picked, strict=True)))


def _strips(view: Any, skipped: set[int], name: str, progress: Progress) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The labelled pixels and their codes, a strip at a time."""
    for window, _ in progress.steps(strips(Grid.of(view))):
        with reading(name):
            block = view.read(1, window=window, masked=True).ravel()
        labelled = ~np.ma.getmaskarray(block) & np.isfinite(block.data)
        for code in skipped:
            labelled &= block.data != np.float64(code)
        values = block.data[labelled]
        if values.dtype.kind == "f" and len(odd := values[(values != np.round(values)) | (np.abs(values) > 2**53)]):
            raise OrfError(
                f"The label raster {name} has values such as {odd[0]:g}, which are not class codes. {ADVICE}"
            )
        yield np.flatnonzero(labelled) + int(window.row_off) * view.width, values.astype(np.int64)
