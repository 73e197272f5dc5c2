import numpy as np
import pytest

from orf_engine.accuracy.paired import Difference, Trials, equalised_loss, holm, nadeau_bengio
from orf_engine.accuracy.splits import Scheme


def trials(index, groups, repeats=0):
    """Five folds, or repeated splits; and the rows that they test."""
    scheme = Scheme.grouped(index, groups)
    splits = [scheme.holdout(0.3, seed) for seed in range(repeats)] or scheme.folds(5, 0)
    return Trials(scheme, 2, splits, 0), np.concatenate([test for _, test in splits])


def test_known_answers():
    assert equalised_loss(0.8393, 0.9107) == pytest.approx(0.1765, abs=5e-5)
    assert nadeau_bengio(np.array([0.8, 0.9, 1.0]), 3 / 7) == pytest.approx((0.1 * (1 / 3 + 3 / 7) ** 0.5, 2))
    adjusted = holm({name: Difference(None, p) for name, p in zip("abcd", (0.01, 0.04, 0.03, 0.6), strict=True)})
    assert [difference.p for difference in adjusted.values()] == pytest.approx([0.04, 0.09, 0.09, 0.6])


def test_independent_rows_get_mcnemars_test():
    found, _ = trials(np.arange(40) % 2, np.arange(40))
    worse = np.where(np.arange(40) < 3, 1 - found.truth, found.truth)
    difference = found.difference(found.truth, worse)
    assert (difference.estimate.value, difference.p) == pytest.approx((3 / 40, 0.25))


@pytest.mark.parametrize("repeats", [0, 10])
def test_a_perfect_score_on_few_groups_is_not_certain(repeats):
    groups = np.repeat(np.arange(6), 32)
    found, _ = trials(groups % 2, groups, repeats)
    assert found.accuracy(found.truth).low < 0.8
    assert found.kappa(found.truth).low < 0.6
    assert found.difference(found.truth, 1 - found.truth).p >= 2 / 2**6
    assert found.difference(found.truth, found.truth).p == 1


@pytest.mark.parametrize("repeats", [0, 10])
def test_intervals_and_tests_hold_their_level_on_grouped_rows(repeats):
    groups = np.repeat(np.arange(24), 15)
    index = groups % 2
    found, rows = trials(index, groups, repeats)
    rng = np.random.default_rng(0)
    covered, alarms = [], []
    for _ in range(150):
        # Two equally good methods, each right on 75% of rows on average, but much better on some groups than others.
        a, b = (np.where(rng.random(360) < rng.beta(1.5, 0.5, 24)[groups], index, 1 - index)[rows] for _ in range(2))
        accuracy, kappa = found.accuracy(a), found.kappa(a)
        covered.append((accuracy.low <= 0.75 <= accuracy.high, kappa.low <= 0.5 <= kappa.high))
        alarms.append(found.difference(a, b).p < 0.05)
    assert np.mean(covered, axis=0).min() >= 0.91
    assert np.mean(alarms) <= 0.08
    assert found.difference(found.truth, a).p < 0.05
