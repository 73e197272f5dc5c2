import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orf_engine import OrfError
from orf_engine.accuracy.splits import Scheme, stratified_rows
from orf_engine.cli import main
from orf_engine.geo.features import Features
from orf_engine.jobs import Train
from orf_engine.model.storage import load_model
from orf_engine.model.training import Labelled
from orf_engine.readers.csv_writer import write_spectra
from orf_engine.spectra.core import Bands, Spectra


@pytest.fixture
def report(tmp_path, log):
    """Trains, and returns the report's figures."""

    def report(**options):
        Train(model=tmp_path / "m.orf", report=tmp_path / "r.html", trees=15, **options).run(log.progress)
        return json.loads((tmp_path / "r.json").read_text())

    return report


def square(row, column, side=6):
    x, y, size = 400_000 + 10 * column, 5_800_000 - 10 * row, 10 * side
    return {"type": "Polygon", "coordinates": [[(x, y), (x + size, y), (x + size, y - size), (x, y - size), (x, y)]]}


def test_polygons_whose_class_means_nothing_score_by_chance_though_a_random_split_is_perfect(raster, report):
    rng = np.random.default_rng(0)
    fields = np.kron(rng.random((12, 8, 8)), np.ones((8, 8)))
    image = raster((fields + rng.normal(0, 0.01, fields.shape)).astype("float32"))
    polygons = [square(8 * row + 1, 8 * column + 1) for row in range(8) for column in range(8)]
    labels = Features(polygons, {"kind": rng.permutation(["a", "b"] * 32).tolist()}, "EPSG:32633")
    figures = report(raster=image, labels=labels, label_field="kind")
    assert figures["validation"] == "spatial blocks"
    assert figures["overall_accuracy"] < 0.7 and figures["random_split"]["overall_accuracy"] > 0.98


def test_a_wall_to_wall_label_raster_does_not_hold_out_its_commonest_class_whole(raster, report):
    truth = np.ones((60, 60), np.uint8)
    for number, (row, column) in enumerate(np.ndindex(4, 4)):
        truth[15 * row + 4 : 15 * row + 10, 15 * column + 4 : 15 * column + 10] = 2 + number % 2
    truth[6, 6] = 1  # A sliver of the commonest class, as every land-use register has.
    values = truth + np.random.default_rng(0).normal(0, 0.25, (6, 60, 60))
    values[:, 6, 6] = 2
    labels = raster(truth[None], name="labels.tif")
    figures = report(raster=raster(values.astype("float32")), label_raster=labels)
    assert figures["validation"] == "spatial blocks" and figures["overall_accuracy"] > 0.95


def test_a_grouped_table_is_validated_by_group_and_another_says_that_its_split_is_random(report, tmp_path):
    rng, plants = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    values = rng.random((40, 12))[plants] + rng.normal(0, 0.01, (200, 12))
    for groups, scheme in ((plants, "whole groups"), (None, "random split")):
        write_spectra(tmp_path / "t.csv", Spectra(values, Bands.numbered(12), plants % 2, groups))
        figures = report(spectra=tmp_path / "t.csv")
        assert figures["validation"] == scheme and (figures["overall_accuracy"] > 0.9) == (groups is None)


def test_a_class_in_one_polygon_is_not_validated_but_is_learnt(simulator, image, report, classify, tmp_path):
    places = [(0, 0), (8, 20), (24, 30), (0, 10), (16, 50), (40, 20), (0, 20)]
    kinds = [str(simulator.names[simulator.truth()[place]]) for place in places]
    figures = report(
        raster=image, labels=Features([square(*p) for p in places], {"k": kinds}, "EPSG:32633"), label_field="k"
    )
    assert figures["not_validated"] == ["water"] and figures["classes"][2]["producers_accuracy"] is None
    assert "Not validated: water" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert np.mean(classify(image, model=tmp_path / "m.orf") == simulator.truth() + 1) > 0.98


def test_noisy_training_spectra_are_set_aside_and_listed(simulator, report, tmp_path):
    figures = report(spectra=simulator.library(tmp_path / "l.csv"), noise_share=20)
    assert len(figures["set_aside"]) == 18 and figures["overall_accuracy"] == 1
    assert len(load_model(tmp_path / "m.orf").sample.index) == 72


def test_the_report_is_self_contained_and_keeps_names_as_text(simulator, report, tmp_path):
    figures = report(spectra=simulator.library(tmp_path / "l.csv", names=["<b>x</b>", "$\\a$", "_c"]))
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<b>x</b>" not in page and "&lt;b&gt;x" in page and "://" not in page
    assert str(tmp_path) not in page and page.count("data:image/png") == 2
    assert sum(figures["band_importance"]["share"]) == pytest.approx(1)


def test_one_class_against_the_rest(simulator, image, report, classify, tmp_path):
    report(spectra=simulator.library(tmp_path / "l.csv"), target_class="Infested")
    assert np.mean(classify(image, model=tmp_path / "m.orf") == (simulator.truth() == 1)) > 0.99


def test_the_same_seed_gives_the_same_file_at_any_thread_count(simulator, tmp_path):
    library = simulator.library(tmp_path / "l.csv")
    for name, seed, threads in (("a", 1, 1), ("b", 1, 3), ("c", 2, 1)):
        Train(spectra=library, model=tmp_path / name, trees=10, seed=seed, threads=threads).run()
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()


def test_mistakes_are_named(simulator, image, tmp_path):
    one_class = simulator.library(tmp_path / "one.csv", names=["a", "A", "a "])
    for options, message in (
        ({"spectra": one_class}, "only one class"),
        ({"raster": image}, "needs labels"),
        ({}, "no spectra"),
        ({"spectra": one_class, "trees": 0}, "at least 1, not 0"),
        ({"spectra": one_class, "report": tmp_path / "m.orf"}, "same name"),
    ):
        with pytest.raises(OrfError, match=message):
            Train(model=tmp_path / "m.orf", **options).run()
    assert not (tmp_path / "m.orf").exists()


def test_the_command_line_trains_and_maps(simulator, image, raster, read, tmp_path, capsys):
    labels = raster((simulator.truth() + 1).astype("uint8"), "labels.tif")
    model, output = str(tmp_path / "m.orf"), str(tmp_path / "map.tif")
    assert main(["train", str(image), "--labels", str(labels), "--model", model, "--trees", "5"]) == 0
    assert "(spatial blocks)" in capsys.readouterr().out
    assert main(["classify", str(image), "--model", model, "--output", output, "--mask", str(labels)]) == 0
    assert np.mean(read(output) == simulator.truth() + 1) > 0.99
    assert main(["classify", str(image), "--model", output, "--output", model]) == 1
    assert "not an Oblique Forest model" in capsys.readouterr().err


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(2, 40), st.booleans())
def test_folds_keep_groups_whole_and_test_each_row_once(seed, count, n_groups, placed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.arange(120) % n_groups)
    places = rng.random((n_groups, 2))[groups] * 1000 + rng.random((120, 2)) * 300 if placed else None
    scheme = Labelled.of(
        Spectra(rng.random((120, 3)), Bands.numbered(3), groups % 2, groups, coordinates=places)
    ).scheme
    folds = scheme.folds(count, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(120))
    assert all(not set(groups[train]) & set(groups[test]) for train, test in folds)


@given(st.integers(0, 10**6), st.floats(0.15, 0.5))
def test_a_random_holdout_takes_its_share_of_every_class(seed, share):
    index = np.repeat([0, 1, 2], [100, 40, 10])
    _, test = Scheme.random(index).holdout(share, seed)
    assert np.abs(np.bincount(index[test], minlength=3) - share * np.bincount(index)).max() <= 1


def test_a_capped_sample_spares_rare_classes():
    index = np.repeat([0, 1], [10_000, 5])
    assert np.bincount(index[stratified_rows(index, 100, 0)]).tolist() == [95, 5]


@pytest.mark.parametrize("classifier", ["orf-ridge", "rf"])
@pytest.mark.parametrize("balance", ["weights", "up", "down"])
def test_balancing_finds_more_of_a_rare_class(tmp_path, classifier, balance):
    rng = np.random.default_rng(0)
    is_rare = np.arange(600) < 40
    values = 0.3 + 0.02 * (rng.normal(size=(600, 6)) + 0.5 * is_rare[:, None])
    write_spectra(tmp_path / "t.csv", Spectra(values, Bands.at(np.arange(500.0, 800, 50)), np.where(is_rare, "a", "b")))
    new = 0.3 + 0.02 * (rng.normal(size=(2000, 6)) + 0.5)

    def found(**options):
        Train(spectra=tmp_path / "t.csv", model=tmp_path / "m.orf", classifier=classifier, folds=0, **options).run()
        return np.mean(load_model(tmp_path / "m.orf").predict(new) == 0)

    assert found(balance=balance) > 1.2 * found()


@pytest.mark.parametrize(("classes", "words"), [(10, "10. species 9"), (30, "Only the commonest confusions")])
def test_the_report_of_many_classes_keeps_its_error_matrix_narrow(tmp_path, classes, words):
    rng = np.random.default_rng(0)
    index = np.arange(10 * classes) % classes
    values = rng.uniform(0.2, 0.3, (classes, 8))[index] + rng.normal(0, 0.02, (len(index), 8))
    table = Spectra(values, Bands.at(np.arange(500.0, 900, 50)), np.char.add("species ", index.astype(str)))
    write_spectra(tmp_path / "t.csv", table)
    Train(spectra=tmp_path / "t.csv", model=tmp_path / "m.orf", report=tmp_path / "r.html", trees=10).run()
    assert words in (tmp_path / "r.html").read_text(encoding="utf-8")
