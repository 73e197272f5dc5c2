"""The accuracy panel: the default forest beside four peers, on eight public data sets."""

from __future__ import annotations

import warnings
from collections.abc import Iterator

import numpy as np

from .datasets import PANEL, load, print_table, splits
from .peers import CLASSIFIERS, INTEL, YDF_AXIS

NAMES = [name for name in CLASSIFIERS if name not in (YDF_AXIS, INTEL)]
FRESH_SPLITS, FRESH_SEED = 10, 2027


def accuracies(set_name: str, repeats: int, seed: int) -> np.ndarray:
    """Splits x classifiers, in percent."""
    data = load(set_name)

    def score(name: str, train: np.ndarray, test: np.ndarray) -> float:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The peers remark on classes of one or two spectra.
            fitted = CLASSIFIERS[name](data.values.shape[1]).fit(data.values[train], data.labels[train])
        return 100 * np.mean(fitted.predict(data.values[test]) == data.labels[test])

    return np.array([[score(name, *split) for name in NAMES] for split in splits(set_name, data, repeats, seed)])


def panel() -> Iterator[list[str]]:
    """The mean over each set's three splits, and the mean error over the sets."""
    means = []
    for name in PANEL:
        means.append(accuracies(name, 3, 0).mean(axis=0))
        yield [name, *(f"{mean:.1f}" for mean in means[-1])]
    yield ["mean error", *(f"{100 - mean:.1f}" for mean in np.mean(means, axis=0))]


def lead(name: str) -> list[str]:
    """Our lead over whichever peer is best on fresh splits, with its paired standard error."""
    scores = accuracies(name, FRESH_SPLITS, FRESH_SEED)
    best = 1 + scores[:, 1:].mean(axis=0).argmax()
    leads = scores[:, 0] - scores[:, best]
    error = leads.std(ddof=1) / np.sqrt(len(leads))
    return [name, f"{scores[:, 0].mean():.1f}", NAMES[best], f"{leads.mean():+.1f} ± {error:.1f}"]


def main() -> None:
    """Print both tables."""
    print_table(["Accuracy (%)", *NAMES], panel())
    print_table([f"{FRESH_SPLITS} fresh splits", NAMES[0], "Best peer", "Lead"], map(lead, PANEL))


if __name__ == "__main__":
    main()
