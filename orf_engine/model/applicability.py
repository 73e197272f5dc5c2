"""Which of an image's spectra a model applies to, and the refusal of an image that has too few."""

from __future__ import annotations

import numpy as np

from ..errors import NotRepresented, Overcast
from ..preparation.components import principal_components
from ..runtime.wording import percent
from ..spectra.units import value_range
from .augmentation import directions
from .model import Model
from .surfaces import CLOUD

#: An image is refused if the model applies to less than this share of it.
_LEAST_APPLICABLE = 0.02
#: It is overcast if this share of it is cloud, and the rest is hazy too.
_MUCH_CLOUD = 0.25
#: Noise is removed by keeping this many of the input's principal components.
_COMPONENTS = 6
#: However alike a library's spectra are, another calibration may turn a spectrum by this angle (radians).
_LEAST_SPREAD = 0.08


def is_known(model: Model, spectra: np.ndarray) -> np.ndarray:
    """Which spectra are not novel. Beside labels on an image, any water or plant will do; any library has those."""
    return (model.recognise(spectra.T).novelty if model.trained_on else model.novelty.score(spectra.T)) <= 1


def applicable(model: Model, seen: np.ndarray) -> np.ndarray:
    """A mask of `seen`, which is spectra x the bands that the model reads, in its unit. Noise is allowed for."""
    known = is_known(model, seen)
    if known.mean() > 0.9:
        return known
    seen = model.spectra_of(seen)
    components = principal_components(seen, _COMPONENTS)
    smooth = components.centre + (seen - components.centre) @ components.weights.T @ components.weights
    known |= is_known(model, smooth)
    if model.trained_on or not known.any():
        return known
    # Leaves in a clip are plants as a canopy is, but they differ more from it than they do among themselves.
    library = model.read_sample.values[:: 1 + len(model.sample.index) // 1000]
    spread = np.percentile(_angles(library, library.mean(axis=0, keepdims=True)), 90)
    return known & (np.mean(_angles(smooth[known], library) < max(spread, _LEAST_SPREAD)) > 1 / 3)


def require_applicable(model: Model, seen: np.ndarray, usable: np.ndarray, name: str) -> None:
    """Raise NotRepresented for an image that is overcast, or of which hardly any spectrum is `usable`."""
    hidden = model.recognise(seen.T).sky == CLOUD
    if model.surfaces is not None and hidden.mean() > _MUCH_CLOUD:
        rest = model.surfaces.colours(seen.T, np.flatnonzero(~hidden))
        if np.mean(~hidden) < _LEAST_APPLICABLE or np.median(model.surfaces.haziness(rest)) > 0.5:
            raise Overcast(name, percent(hidden.mean(), 0))
    if usable.mean() < _LEAST_APPLICABLE:
        training = model.read_sample.values
        seen = model.spectra_of(seen)
        values = f"training values run from {value_range(training)}; its own from {value_range(seen)}"
        reason = f"{percent(1 - usable.mean())} of its spectra are unlike any of them ({values})"
        raise NotRepresented(name, reason, "Train on labels drawn on the image, or mask it to the area you need")


def brightness(seen: np.ndarray, training: np.ndarray) -> float:
    """How many times as bright the spectra `seen` usually are as the training spectra that are nearest in shape."""
    training = training[:: 1 + len(training) // 1000].astype(float)
    nearest = training[(seen @ directions(training).T).argmax(axis=1)]
    lengths = (np.linalg.norm(side, axis=1) + 1e-30 for side in (seen.astype(float), nearest))
    return float(np.median(np.divide(*lengths)))


def _angles(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The angle from each spectrum to the nearest of some others, in radians."""
    cosines = directions(values.astype(float)) @ directions(among.astype(float)).T
    return np.asarray(np.arccos(cosines.max(axis=1).clip(-1, 1)))
