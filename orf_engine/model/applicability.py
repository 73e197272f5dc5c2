"""Which of an input's spectra a model applies to, once noise, brightness and haze are allowed for."""

from __future__ import annotations

import numpy as np

from ..preparation.components import principal_components
from .domain_shift import DomainShift, Residuals
from .model import Model

#: Noise is removed by keeping this many of the input's principal components.
_COMPONENTS = 6
#: Another brightness or haze is the explanation if allowing for it leaves only this share of the novel spectra novel.
_LEFT_UNEXPLAINED = 0.25
#: However alike the training spectra are, another calibration may turn a spectrum by this angle (radians).
_LEAST_SPREAD = 0.08
#: Cloud can have the shape of dark water, but no lighting makes water this many times as bright.
_BRIGHTEST = 3


def applicable(model: Model, seen: np.ndarray, shift: DomainShift | None) -> np.ndarray:
    """A mask of `seen`: spectra x the bands that the model reads, in its unit."""
    known = model.novelty.score(seen.T) <= 1
    if shift is None or known.mean() > 0.9:
        return known
    components = principal_components(seen, _COMPONENTS)
    smooth = components.centre + (seen - components.centre) @ components.weights.T @ components.weights
    known |= model.novelty.score(smooth.T) <= 1
    if known.all():
        return known
    if (shift.shape_ratio > 1 or shift.brightness > _BRIGHTEST) and is_veiled(model, smooth[~known]):
        return known
    training = model.sample.values[:: 1 + len(model.sample.index) // 1000, model.preparation.columns].astype(float)
    explanations, dark, haze = [smooth / shift.brightness], _dark_object(training), _dark_object(smooth)
    if np.median(haze - dark) > 0:
        explanations.append(dark + (smooth - haze) * _contrast(training) / _contrast(smooth))
    for allowed in explanations:
        if np.mean(novel := model.novelty.score(allowed.T) > 1) < _LEFT_UNEXPLAINED * np.mean(~known):
            return ~novel
    # Leaves in a clip are not novel beside a canopy, but they differ more from it than they do among themselves.
    spread = np.percentile(Residuals.of(training, training.mean(axis=0, keepdims=True)).angles, 90)
    near = known & (Residuals.of(smooth, training).angles < max(spread, _LEAST_SPREAD))
    return near if near.sum() > known.sum() / 3 else np.zeros_like(near)


def is_veiled(model: Model, seen: np.ndarray) -> bool:
    """Whether spectra look like cloud: with less contrast than the training spectra, and nothing dark in any band."""
    training = model.sample.values[:, model.preparation.columns]
    lifted = np.mean(_dark_object(seen) > _dark_object(training)) > 0.9
    return bool(lifted and _contrast(seen) < _contrast(training))


def _dark_object(values: np.ndarray) -> np.ndarray:
    """The darkest values of each band, which are mostly light from the air (Chavez 1988)."""
    return np.asarray(np.percentile(values, 1, axis=0))


def _contrast(values: np.ndarray) -> float:
    return float(np.linalg.norm(values.std(axis=0, dtype=float))) + 1e-30
