"""How often the interval of a treatment's effect holds the truth, on simulated zones."""

from __future__ import annotations

import numpy as np

from orf_engine.infestation.effects import Areas, effect_of

DATES = [f"2024-{month:02}-01" for month in range(1, 11)]
#: Treated zones and untreated ones.
DESIGNS = ((1, 1), (1, 2), (2, 1), (1, 5), (2, 2), (3, 1), (4, 8), (20, 60))


def coverage(treated: int, untreated: int, left: float, repeats: int = 1000) -> tuple[float, float]:
    """How often the interval holds the true effect, and how often it shows a fall, if treatment leaves this share.

    Zones differ tenfold in their weed, and the treated have twice as much. All follow one season, each at its own pace
    if there are four or more; among fewer, that cannot be told from treatment. Each figure is out by about 10%, and a
    tenth are missing.
    """
    rng, n, results = np.random.default_rng(0), treated + untreated, []
    for _ in range(repeats):
        steps = np.arange(len(DATES))[:, None]
        season = np.exp(rng.normal(0, 0.2, steps.shape).cumsum(axis=0) + rng.normal(0, 0.03 * (n > 3), n) * steps)
        values = season * rng.lognormal(0, 0.6, n) * (1 + (np.arange(n) < treated)) * rng.normal(1, 0.1, season.shape)
        months = rng.integers(4, 7, treated)
        values[:, :treated] *= np.where(steps >= months, left, 1)
        values[rng.random(values.shape) < 0.1] = np.nan
        started = {zone: f"2024-{month:02}-15" for zone, month in enumerate(months)}
        areas = Areas(DATES, values, 0 * values, np.full(n, np.inf), np.ones(n))
        effect = effect_of("", started, np.arange(treated, n), areas)
        _, _, low, high = effect.difference
        if np.isfinite(low):
            results.append((low <= (left - 1) * effect.expected <= high, high < 0))
    held, found = np.mean(results, axis=0)
    return held, found


def main() -> None:
    """Print a table."""
    print("| treated zones | untreated | interval holds: no effect | weed doubled | weed halved | halving is found |")
    print("|---|---|---|---|---|---|")
    for treated, untreated in DESIGNS:
        shares = (
            coverage(treated, untreated, 1)[0],
            coverage(treated, untreated, 2)[0],
            *coverage(treated, untreated, 0.5),
        )
        print(f"| {treated} | {untreated} | {' | '.join(f'{share:.0%}' for share in shares)} |")


if __name__ == "__main__":
    main()
