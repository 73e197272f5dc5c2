"""How often the 95% interval of an area holds the truth, on simulated maps whose every pixel is known."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from orf_engine.accuracy.allocation import allocate
from orf_engine.accuracy.estimates import stratified_by_map
from orf_engine.jobs.samplevalidation import SampleValidation

PIXELS = 1_000_000
REPEATS = 2000
INFESTED = np.array([False, True, False])  # of healthy, infested and water


class Site(NamedTuple):
    """A map of healthy plants, infested plants and water."""

    prevalence: float  # the share of the site that is truly infested
    missed: float  # the share of the site that is infested but mapped as healthy
    users: float  # user's accuracy of the infested class
    water: float = 0.0

    def pixels(self) -> np.ndarray:
        """The error matrix of the whole site: rows are the map, columns the truth."""
        found = self.prevalence - self.missed
        false = found / self.users - found
        healthy = 1 - self.water - self.prevalence - false
        shares = [[healthy, self.missed, 0], [false, found, 0], [0, 0, self.water]]
        return np.round(np.array(shares) * PIXELS).astype(np.int64)


def coverage(site: Site, count: int, repeats: int = REPEATS, equal: bool = False) -> tuple[float, float, float]:
    """The coverage of the headline and textbook intervals, and the former's median width over the true area.

    Points are allocated as `orf sample` does by default, or equally to the map's classes.
    """
    rng, pixels = np.random.default_rng(0), site.pixels()
    sizes, truth = pixels.sum(axis=1), pixels[:, INFESTED].sum()
    minimum = count if equal else SampleValidation.minimum
    counts = allocate(count, sizes, sizes, minimum, SampleValidation.expected_accuracy / 100, INFESTED)
    mapped = np.repeat(np.arange(3), counts)
    sample = stratified_by_map(mapped, sizes)
    results = []
    for _ in range(repeats):
        drawn = [rng.multivariate_hypergeometric(row, n) for row, n in zip(pixels, counts, strict=True)]
        area = sample.area(INFESTED, mapped, np.repeat(np.tile(np.arange(3), 3), np.ravel(drawn)))
        results.append((area.low <= truth <= area.high, abs(area.value - truth) <= area.margin, area.high - area.low))
    headline, textbook, width = np.transpose(results)
    return headline.mean(), textbook.mean(), float(np.median(width) / truth)


SITES = (Site(0.02, 0.003, 0.85), Site(0.02, 0.003, 0.85, 0.5), Site(0.1, 0.02, 0.8, 0.3), Site(0.3, 0.03, 0.9, 0.3))


def main() -> None:
    """Print the table."""
    print("| infested | missed | water | points | headline | textbook | headline, equal | textbook, equal | width |")
    print("|---|---|---|---|---|---|---|---|---|")
    for site in SITES:
        for count in (150, 300, 600, 1500):
            *ours, width = coverage(site, count)
            shares = (*ours, *coverage(site, count, equal=True)[:2])
            cells = [f"{site.prevalence:.0%}", f"{site.missed:.1%}", f"{site.water:.0%}", str(count)]
            print("| " + " | ".join([*cells, *(f"{share:.1%}" for share in shares), f"{width:.0%}"]) + " |")


if __name__ == "__main__":
    main()
