import numpy as np
import pytest

from orf_engine.options.preparation import PreparationOptions
from orf_engine.preparation.pipeline import Steps, fit_preparation
from orf_engine.spectra.core import Bands, Spectra


@pytest.fixture(scope="session")
def leaves():
    """A maker of simulated leaf-like reflectance from 0 to 1. The same rows are the same leaves at any wavelengths."""

    def make(wavelengths=None, rows=40, scale=1.0):
        nm = np.arange(400.0, 2501, 10) if wavelengths is None else np.asarray(wavelengths, float)
        a, b, c = np.random.default_rng(0).uniform(0.7, 1.3, (3, rows, 1))
        values = 0.05 + 0.4 * a / (1 + np.exp((715 - nm) / 18)) * np.exp(-np.maximum(nm - 1100, 0) / (1500 * b))
        values = values + 0.06 * c * np.exp(-(((nm - 550) / 35) ** 2)) - 0.1 * b * np.exp(-(((nm - 1450) / 60) ** 2))
        return Spectra(scale * values, Bands.at(nm))

    return make


@pytest.fixture(scope="session")
def fitted():
    return lambda spectra, **options: fit_preparation(Steps.of(PreparationOptions(**options)), spectra)


@pytest.fixture(scope="session")
def prepared(fitted):
    return lambda spectra, **options: fitted(spectra, **options).table(spectra.values)
