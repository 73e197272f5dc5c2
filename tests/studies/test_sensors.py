import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orf_engine.cli import main
from orf_engine.errors import OrfError
from orf_engine.jobs import Classify, CollectSpectra, CompareSensors, PredictSpectra, SelectBands, Train
from orf_engine.jobs.demo import SAMPLE_DATA
from orf_engine.options.inputs import SENSORS, SPECTROMETERS
from orf_engine.preparation.steps import Steps
from orf_engine.readers import read_spectra
from orf_engine.readers.csv_writer import write_spectra
from orf_engine.spectra.core import Bands, Spectra
from orf_engine.studies.sensor_comparison import water_shares
from orf_engine.studies.sensors import KNOWN_SENSORS, record

pytestmark = pytest.mark.slow

NM = np.arange(380, 2501, 5.0)
DRONE = "MicaSense RedEdge or Altum"


@pytest.fixture
def library(tmp_path):
    """Writes simulated leaves whose damage shows only round one wavelength."""

    def library(at=1610, depth=0.05, unit=1, names=("Healthy", "Damaged")):
        rng = np.random.default_rng(0)
        index = np.arange(60) % 2
        leaf = 0.08 + 0.4 / (1 + np.exp((715 - NM) / 12))
        mark = np.exp(-0.5 * ((NM - at) / (60 if at == 1610 else 8)) ** 2)
        values = (
            leaf * rng.normal(1, 0.02, (60, 1)) + depth * index[:, None] * mark + rng.normal(0, 1e-4, (60, len(NM)))
        )
        write_spectra(tmp_path / "leaves.csv", Spectra(values * unit, Bands.at(NM), np.array(names)[index]))
        return tmp_path / "leaves.csv"

    return library


def compared(spectra, **options):
    """The summary, and the report's figures for each sensor."""
    report = spectra.with_name("sensors.html")
    result = CompareSensors(spectra=spectra, report=report, folds=2, **options).run()
    results = json.loads(report.with_suffix(".json").read_text())["results"]
    return result.summary, {row["sensor"]: row for row in results}


@pytest.mark.parametrize("name", [*SENSORS, *SPECTROMETERS])
def test_a_sloping_spectrum_reads_as_the_centre_of_each_band(name):
    seen = record(Spectra(NM[None] / 2500, Bands.at(NM)), KNOWN_SENSORS[name], Steps()).spectra
    assert seen.values[0] * 2500 == pytest.approx(seen.wavelengths, abs=1.5)
    assert not np.any((abs(seen.wavelengths - 1400) < 60) | (abs(seen.wavelengths - 1900) < 120))


def test_training_on_a_library_uses_only_the_named_sensors_bands(library, tmp_path):
    def accuracy(sensor):
        job = Train(spectra=library(), sensor=sensor, trees=10, model=tmp_path / "m.orf")
        return job.run().values["overall_accuracy"]

    assert accuracy("Sentinel-2") > 0.9
    assert accuracy(DRONE) < 0.7


def test_a_model_for_a_sensor_never_takes_one_narrow_band_for_a_broad_one(library, tmp_path):
    leaves = library(at=842, depth=0.3)  # The mark is far narrower than the camera's band round it.
    model = tmp_path / "m.orf"
    Train(spectra=leaves, sensor=DRONE, trees=10, folds=0, model=model).run()
    PredictSpectra(spectra=leaves, model=model, output=tmp_path / "out.csv").run()
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()))
    assert {(row["predicted"] == row["label"], row["unlike_training"]) for row in rows} == {(True, "no")}
    with pytest.raises(OrfError, match="again without 'Sensor'"):
        Classify(raster=SAMPLE_DATA / "image_2024-03-18.tif", model=model, output=tmp_path / "map.tif").run()


def test_a_response_table_resamples_a_library(library, write, tmp_path):
    rows = [f"{nm:g},{int(540 <= nm <= 560)},{int(650 <= nm <= 670)},{int(890 <= nm <= 910)}" for nm in NM]
    table = write("\n".join(["wavelength,green,red,nir", *rows]), "camera.csv")
    CollectSpectra(spectra=library(), wavelengths=table, output=tmp_path / "out.csv").run()
    seen = read_spectra(tmp_path / "out.csv")
    assert seen.wavelengths == pytest.approx([550, 660, 900])
    assert seen.values.mean(axis=0) == pytest.approx([0.08, 0.085, 0.48], abs=0.005)


def test_it_says_which_sensor_would_do(library, write, tmp_path):
    own = write("wavelength,fwhm\n560,30\n850,30\n1610,60\n", "own.csv")
    spectra = library(depth=0.1, names=("Healthy", "<b>$Damaged$"))
    summary, rows = compared(spectra, sensors=[DRONE, "Sentinel-2"], response_table=own)
    verdict, _, rest = summary.partition(" would do")
    assert set(verdict.split(" and ")) == {"Sentinel-2", "own.csv"}
    assert "leaves flatter a canopy" in rest
    assert rows["Sentinel-2"]["bands_hidden"] == 2
    drone = rows[DRONE]
    assert drone["producers_low"]["Healthy"] < drone["producers"]["Healthy"] < drone["producers_high"]["Healthy"]
    with (tmp_path / "sensors-results.csv").open(encoding="utf-8-sig") as file:
        assert [row["sensor"] for row in csv.DictReader(file)] == list(rows)
    assert "<b>$" not in (tmp_path / "sensors.html").read_text(encoding="utf-8")


def test_no_sensor_sees_what_water_vapour_hides(library):
    summary, rows = compared(library(at=1400), sensors=["EnMAP"], mat_width=0, water_share=0, sensor_noise=0)
    assert summary.startswith("No sensor would do")
    assert rows["EnMAP"]["overall_accuracy"] == rows["EnMAP"]["bands_alone"] < 0.7


@pytest.mark.parametrize("unit", [1, 10_000])
def test_noise_is_in_reflectance_whatever_the_unit(library, unit):
    options = {"sensors": ["Landsat 8-9"], "mat_width": 0, "water_share": 0}
    quiet, loud = (compared(library(unit=unit), sensor_noise=noise, **options)[1]["Landsat 8-9"] for noise in (0.1, 20))
    assert loud["with_noise"] < 0.7 < 0.9 < quiet["with_noise"]
    assert loud["bands_alone"] == quiet["bands_alone"]


def test_small_mats_are_lost_in_large_pixels(library):
    row = compared(library(), sensors=["Landsat 8-9"], mat_width=2)[1]["Landsat 8-9"]
    assert row["overall_accuracy"] < 0.7 < 0.9 < row["with_noise"]
    assert row["water_share"] > 0.99


@given(st.floats(0.01, 100), st.floats(1, 10))
def test_the_mean_share_of_water_is_that_of_the_geometry(pixel, pixels_across):
    shares = water_shares(20_000, pixel, pixel * pixels_across, 0, np.random.default_rng(0))
    assert shares.min() >= 0
    assert shares.mean() == pytest.approx(1 - (1 - 1 / (4 * pixels_across)) ** 2, abs=0.01)


def test_threads_change_nothing(library):
    one, four = (compared(library(), sensors=[DRONE], threads=threads)[1] for threads in (1, 4))
    assert one == four


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("class,b1,b2,b3\n" + "A,1,2,3\nB,2,3,1\n" * 5, "no wavelengths"),
        ("class,500,600,700\n" + "A,9e4,2e5,3e5\nB,2e5,3e5,9e4\n" * 5, "radiance or raw counts"),
        ("class,2400,2410,2420\n" + "".join(f"A,1,2,{k}\nB,2,3,{k}\n" for k in range(5)), "none of the sensors"),
    ],
)
def test_a_library_that_cannot_be_simulated_is_refused(write, content, message):
    with pytest.raises(OrfError, match=message):
        compared(write(content))


def test_the_command_is_also_known_by_its_name_in_processing(library, tmp_path, capsys):
    main(["comparesensors", str(library()), "--sensors", DRONE, "--folds", "2", "--report", str(tmp_path / "r.html")])
    assert "No sensor would do" in capsys.readouterr().out


@pytest.mark.parametrize("for_image", [True, False])
def test_bands_for_an_image_avoid_water_vapour(library, tmp_path, for_image):
    options = {"count": 3, "folds": 0, "for_image": for_image, "output": tmp_path / "b.features"}
    SelectBands(spectra=library(at=1400), **options).run()
    job = Train(spectra=library(at=1400), features=options["output"], trees=10, model=tmp_path / "m.orf")
    assert (job.run().values["overall_accuracy"] > 0.9) != for_image


def test_myrtle_rust_shows_to_a_satellite_better_than_to_a_drone(real_data, tmp_path):
    report = tmp_path / "r.html"
    sensors = [DRONE, "PlanetScope Dove", "Sentinel-2"]
    CompareSensors(spectra=real_data / "tables" / "myrtle_rust.csv", sensors=sensors, report=report).run()
    alone = {
        row["sensor"]: row["bands_alone"] for row in json.loads(report.with_suffix(".json").read_text())["results"]
    }
    assert set(alone) == set(sensors)
    assert alone[DRONE] == pytest.approx(0.64, abs=0.04)
    assert alone["Sentinel-2"] == pytest.approx(0.83, abs=0.04)
