import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.tree import DecisionTreeClassifier

from orf_engine.classifiers.axis_tree import AxisTable
from orf_engine.classifiers.cart import one_standard_error, weakest_links
from orf_engine.classifiers.criteria import SortedTable, grow_tree
from orf_engine.errors import OrfError
from orf_engine.options.classifier import ClassifierOptions
from orf_engine.report.classifier import add_classifier
from orf_engine.report.page import Report
from orf_engine.runtime.progress import SILENT
from orf_engine.spectra.classes import Classes

CRITERIA = ("gini", "entropy", "gain-ratio", "twoing")


def merits(left, index, weights):
    """Twoing, gain, gain ratio and Gini purity of a split, straight from their definitions."""
    a, b = (np.bincount(index[side], weights[side], 4) / weights.sum() for side in (left, ~left))
    gain = entropy(a + b) - a.sum() * entropy(a) - b.sum() * entropy(b)
    return (
        a.sum() * b.sum() / 4 * np.abs(a / a.sum() - b / b.sum()).sum() ** 2,
        gain,
        gain / entropy([a.sum(), b.sum()]),
        a @ a / a.sum() + b @ b / b.sum(),
    )


@given(st.integers(0, 10_000), st.sampled_from([4, 1000]))
def test_the_root_split_is_the_best_by_definition(seed, distinct):
    rng = np.random.default_rng(seed)
    values, index = rng.integers(distinct, size=(24, 3)).astype(np.float32), rng.integers(4, size=24)
    weights = rng.random(24) + 0.1
    cuts = [
        np.array([merits(feature <= cut, index, weights) for cut in np.unique(feature)[:-1]]) for feature in values.T
    ]
    by_gain = np.array([table[table[:, 1].argmax()] for table in cuts])
    best = {
        "twoing": np.vstack(cuts)[:, 0].max(),
        "entropy": np.vstack(cuts)[:, 1].max(),
        "gini": np.vstack(cuts)[:, 3].max(),
        "gain-ratio": by_gain[by_gain[:, 1] >= by_gain[:, 1].mean(), 2].max(),
    }
    for criterion, place in (("twoing", 0), ("entropy", 1), ("gain-ratio", 2), ("gini", 3)):
        tree = grow_tree(SortedTable.of(values), index, 4, weights, criterion, SILENT)
        found = merits(values[:, tree.feature[0]] <= tree.threshold[0], index, weights)[place]
        assert found == pytest.approx(best[criterion])


@given(st.integers(0, 10_000), st.sampled_from(["gini", "entropy"]))
def test_a_tree_on_one_feature_starts_as_scikit_learns_and_cuts_wherever_the_class_changes(seed, criterion):
    rng = np.random.default_rng(seed)
    values, index = rng.random((80, 1), np.float32), rng.integers(3, size=80)
    weights = (rng.random(80) + 0.1) * (rng.random(80) < 0.8)
    tree = grow_tree(SortedTable.of(values), index, 3, weights, criterion, SILENT)
    theirs = DecisionTreeClassifier(criterion=criterion).fit(values, index, weights).tree_
    assert tree.threshold[0] == pytest.approx(theirs.threshold[0])
    order = np.flatnonzero(weights)[np.argsort(values[weights > 0, 0])]
    middles = (values[order[1:], 0] + values[order[:-1], 0]) / 2
    assert np.sort(tree.threshold[tree.left >= 0]) == pytest.approx(middles[np.diff(index[order]) != 0])


@given(st.integers(0, 10_000), st.floats(0.001, 0.1))
def test_pruning_minimises_error_plus_price_times_leaves(seed, price):
    rng = np.random.default_rng(seed)
    values, index = rng.random((60, 2), np.float32), rng.integers(3, size=60)
    tree, _ = AxisTable(values, index, 3).grow(np.ones(60), 0)
    errors = rng.random(len(tree.left)) / 100
    for node in np.flatnonzero(tree.left >= 0)[::-1]:
        errors[node] = errors[tree.left[node]] + errors[tree.right[node]] + rng.random() ** 3 / 8
    links = weakest_links(tree, errors)

    def cost(node, best):
        if tree.left[node] < 0 or (not best and links[node] <= price):
            return errors[node] + price
        below = cost(tree.left[node], best) + cost(tree.right[node], best)
        return min(below, errors[node] + price) if best else below

    assert cost(0, best=False) == pytest.approx(cost(0, best=True))


def test_the_smallest_tree_within_one_standard_error_is_kept():
    wrong = np.arange(100) < np.array([[22], [20], [23], [24], [25], [50]])  # The standard error at 20% is 4 points.
    assert one_standard_error(wrong, np.full(100, 0.01)) == 3


@pytest.mark.parametrize("criterion", CRITERIA)
def test_pruning_leaves_the_one_split_that_matters(criterion, fit):
    rng = np.random.default_rng(0)
    values = rng.random((400, 5), np.float32)
    index = ((values[:, 3] > 0.6) ^ (rng.random(400) < 0.1)).astype(int)
    fitted = fit("cart", values, index, settings={"criterion": criterion})
    assert fitted.details["leaves"] == 2 < fitted.details["unpruned_leaves"]
    assert fitted.details["nodes"][0]["threshold"] == pytest.approx(0.6, abs=0.02)
    assert fitted.importance.tolist() == [0, 0, 0, 1, 0]


def test_a_class_drawn_as_one_polygon_is_not_pruned_away(blobs, fit, shares):
    values, index = blobs((40, 40, 20), apart=9)
    fitted = fit("cart", values, index, groups=np.arange(100) // 20)
    assert np.array_equal(shares(fitted, values).argmax(axis=1), index)


def test_priors_move_the_boundary(blobs, fit, shares):
    values, index = blobs((300, 30), 2, apart=1)
    found = {
        priors: shares(fit("cart", values, index, settings={"priors": priors}), values).argmax(axis=1).mean()
        for priors in ("data", "equal", "1, 20")
    }
    assert found["data"] < found["equal"] < found["1, 20"]
    assert fit("cart", values, index, settings={"priors": "search"}).details["searched"] == ["priors"]
    with pytest.raises(OrfError, match="3 numbers, but there are 2 classes"):
        fit("cart", values, index, settings={"priors": "1, 1, 1"})


def test_the_reported_rules_classify_as_the_tree_does(blobs, fit, shares):
    values, index = blobs([60] * 4)
    fitted, report = fit("cart", values, index), Report("")
    classes = Classes(("a $x^$", "b", "<c>", "d"), (1, 2, 3, 4), ("#009e73",) * 4)
    add_classifier(report, ClassifierOptions(classifier="cart"), fitted, [f"{500 + b} nm" for b in range(7)], classes)
    verdicts = np.full(len(values), -1)
    for rule in report.data["classifier"]["rules"]:
        holds = np.ones(len(values), bool)
        for low, band, sign, limit in re.findall(r"(?:(\S+) < )?\[(\d+) nm\] ([≤>]) (\S+)", rule["rule"]):
            column = values[:, int(band) - 500]
            holds &= ((column > float(limit)) == (sign == ">")) & (column > float(low or "-inf"))
        assert holds.sum() == rule["spectra"]
        verdicts[holds] = classes.index(rule["class"])
    assert np.array_equal(verdicts, shares(fitted, values).argmax(axis=1))
    assert {"figure", "listing"} <= {block["kind"] for block in report.blocks}
