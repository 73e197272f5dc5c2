import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from orf_engine.classifiers.problem import Problem, balance_weights
from orf_engine.options.classifier import ClassifierOptions
from orf_engine.runtime.blas import single_threaded_blas

ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7)), min_size=2, max_size=60)


@given(ROWS, st.integers(2, 10))
def test_folds_keep_units_whole_and_train_on_every_class(rows, count):
    index, groups = np.array(rows).T
    spread = np.array([len(set(groups[index == k])) > 1 for k in index])
    problem = Problem(np.zeros((len(rows), 1)), index, 4, groups, ClassifierOptions(), 0, 1)
    for train, test in problem.folds(count):
        assert sorted([*train, *test]) == list(range(len(rows)))
        assert set(index[train]) == set(index)
        assert not set(groups[train[spread[train]]]) & set(groups[test[spread[test]]])


@given(ROWS, st.sampled_from(["weights", "up", "down"]))
def test_balance_gives_every_class_the_same_total(rows, balance):
    index = np.array(rows)[:, 0]
    sizes = np.bincount(index)
    weights = balance_weights(index, balance, np.random.default_rng(0))
    total = {"weights": sizes[sizes > 0].mean(), "up": sizes.max(), "down": sizes[sizes > 0].min()}[balance]
    assert np.allclose(np.bincount(index, weights)[sizes > 0], total)
    assert weights.max() == 1 if balance == "down" else weights.min() > 0


def test_sampling_up_does_not_leak_into_the_pruning_folds(blobs, fit):
    values, index = blobs((200, 20), apart=0)
    details = fit("cart", values, index, settings={"balance": "up"}).details
    assert details["leaves"] < details["unpruned_leaves"] / 2  # Copies on both sides would reward every split.


def test_replicates_do_not_make_a_search_overconfident(blobs, fit, shares):
    values, index = blobs((15, 15), apart=0)
    groups = np.repeat(np.arange(30), 6)
    honest, leaky = (
        shares(fit("ls-svm", values[groups], index[groups], groups=grouping), values).max(axis=1).mean()
        for grouping in (groups, None)
    )
    assert honest < 0.7 < leaky


def test_blas_threads_are_put_back_when_the_last_block_ends():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    first, second = single_threaded_blas(), single_threaded_blas()
    with single_threaded_blas():
        pass  # Every library is now loaded.
    with threadpool_limits(2, "blas"):
        before = threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() <= {1}
        second.__exit__(None, None, None)
        assert threads() == before
