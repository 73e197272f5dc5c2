"""A model of clean myrtle rust spectra on disturbed ones, through `orf predict`, beside a random forest."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d
from sklearn.ensemble import RandomForestClassifier

from orf_engine.jobs import PredictSpectra, Train
from orf_engine.readers.csv_writer import write_spectra
from orf_engine.spectra.core import Bands, Spectra

from .datasets import load, print_table, splits

Disturbance = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def noise(snr: float, smoothing: float = 0) -> Disturbance:
    """Gaussian noise at this ratio of variances, smoothed over so many bands."""

    def add(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        draws = rng.standard_normal(values.shape)
        draws = gaussian_filter1d(draws, smoothing, axis=1) if smoothing else draws
        return values + draws / draws.std() * values.std(axis=1, keepdims=True) / np.sqrt(snr)

    return add


DISTURBANCES: dict[str, Disturbance] = {
    "none": lambda values, _: values,
    "white noise, SNR 100,000": noise(100_000),
    "white noise, SNR 10,000": noise(10_000),
    "white noise, SNR 400": noise(400),
    "white noise, SNR 25": noise(25),
    "noise smoothed over 2 bands, SNR 400": noise(400, 2),
    "a fixed gain error of 2% a band": lambda values, rng: values * rng.normal(1, 0.02, values.shape[1]),
}


def main(name: str = "myrtle_rust", repeats: int = 5) -> None:
    """Print the mean accuracy over the splits."""
    data = load(name)
    spectra = Spectra(data.values, Bands.at(np.asarray(data.wavelengths)), data.labels)
    scores: dict[str, list[list[float]]] = {key: [] for key in DISTURBANCES}
    with tempfile.TemporaryDirectory() as folder:
        table, model, output = (Path(folder, file) for file in ("t.csv", "m.orf", "p.csv"))
        for seed, (train, test) in enumerate(splits(name, data, repeats)):
            write_spectra(table, spectra.take(train))
            Train(spectra=table, model=model, folds=0).run()
            peer = RandomForestClassifier(n_jobs=-1, random_state=0).fit(data.values[train], data.labels[train])
            for key, disturb in DISTURBANCES.items():
                values = disturb(data.values[test], np.random.default_rng(seed))
                write_spectra(table, Spectra(values, spectra.bands, data.labels[test]))
                jobs = (PredictSpectra(spectra=table, model=model, output=output, adapt=on) for on in (False, True))
                ours = [job.run().values["overall_accuracy"] for job in jobs]
                scores[key].append([peer.score(values, data.labels[test]), *ours])
    header = ["Test spectra", "Random forest", "Ours, adaptation off", "Ours"]
    print_table(
        header, ([key, *(f"{100 * mean:.1f}" for mean in np.mean(draws, axis=0))] for key, draws in scores.items())
    )


if __name__ == "__main__":
    main()
