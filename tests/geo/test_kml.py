import pytest

from orf_engine import read_spectra
from orf_engine.jobs import CollectSpectra


@pytest.mark.parametrize(("field", "classes"), [("Name", ["reed", "mud"]), ("folder", ["Reeds", "Flats"])])
def test_every_folder_of_a_google_earth_file_is_read(kml_folders, tmp_path, field, classes):
    pytest.importorskip("pyogrio")
    image, labels = kml_folders
    CollectSpectra(raster=image, labels=labels, label_field=field, output=tmp_path / "out.csv").run()
    spectra = read_spectra(tmp_path / "out.csv")
    assert (spectra.labels.tolist(), spectra.values.tolist()) == (classes, [[1, 3], [2, 4]])
