"""Tables whose bands have no wavelengths of their own, and tables of replicates."""

import numpy as np
import pytest

from orf_engine.errors import OrfError
from orf_engine.jobs import Train
from orf_engine.model.storage import load_model
from orf_engine.readers.csv_writer import write_spectra
from orf_engine.spectra.core import Bands, Spectra

SENTINEL = {"B2": 492, "B3": 560, "B4": 665, "B5": 704, "B6": 740, "B7": 783, "B8": 833, "B8A": 865}
CENTRES = np.array([*SENTINEL.values()], float)
INDEX = np.arange(90) % 3


def table(simulator, folder, names):
    pixels = Spectra(simulator.spectra(INDEX, CENTRES), Bands(names), simulator.names[INDEX])
    write_spectra(folder / "pixels.csv", pixels)
    return folder / "pixels.csv"


def trained(spectra, **options):
    Train(spectra=spectra, model=spectra.with_name("own.orf"), trees=10, folds=0, **options).run()
    return spectra.with_name("own.orf")


@pytest.mark.parametrize("source", ["sensor", "wavelengths"])
def test_a_table_that_is_given_wavelengths_maps_an_image_with_its_bands_in_another_order(
    simulator, raster, classify, write, tmp_path, source
):
    given = {"sensor": "Sentinel-2", "wavelengths": write("\n".join(map(str, CENTRES)), "bands.csv")}
    model = trained(table(simulator, tmp_path, tuple(SENTINEL)), **{source: given[source]})
    assert load_model(model).bands.wavelengths == pytest.approx(CENTRES, abs=3)
    image = raster(simulator.cube(simulator.truth(), CENTRES[::-1]), edit=simulator.tags(CENTRES[::-1]))
    assert np.array_equal(classify(image, model=model), simulator.truth() + 1)


def test_a_table_whose_columns_are_not_the_sensors_bands_is_refused(simulator, tmp_path):
    with pytest.raises(OrfError, match="Sentinel-2"):
        trained(table(simulator, tmp_path, tuple("abcdefgh")), sensor="Sentinel-2")


def test_replicates_train_as_their_means(simulator, tmp_path):
    values, leaves = simulator.spectra(INDEX), np.arange(90) % 15
    scans = Spectra(values, Bands.at(simulator.wavelengths), simulator.names[INDEX], attributes={"leaf": leaves})
    write_spectra(tmp_path / "scans.csv", scans)
    sample = load_model(trained(tmp_path / "scans.csv", average_by="leaf")).sample.values
    means = values.reshape(6, 15, -1).mean(axis=0)
    assert np.sort(sample, axis=0) == pytest.approx(np.sort(means, axis=0), abs=1e-5)
