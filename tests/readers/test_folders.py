import numpy as np
import pytest

from orf_engine import OrfError, read_spectra
from orf_engine.jobs import CollectSpectra

NAMES = ["healthy/pot1/a_1_001.asd", "healthy/pot2/a_2_001.asd", "infested/pot3/b_3_001.asd"]


@pytest.fixture
def folder(write, asd, tmp_path):
    for number, name in enumerate(NAMES, 1):
        write(asd(np.full(20, number / 10)), f"leaves é/{name}")
    return tmp_path / "leaves é"


def test_sub_folders_give_labels_and_groups(folder):
    spectra = read_spectra(folder)
    assert spectra.labels.tolist() == ["healthy", "healthy", "infested"]
    assert spectra.groups.tolist() == ["pot1", "pot2", "pot3"]
    assert spectra.attributes["file"].tolist() == NAMES
    np.testing.assert_allclose(spectra.values[:, 0], [0.1, 0.2, 0.3])
    assert spectra.bands.scaled


@pytest.mark.parametrize("pattern", ["{label}_{group}_*", "{class}_{group}_???.asd", "{label}?{group}*"])
def test_a_name_pattern_overrides_the_sub_folders(folder, pattern):
    spectra = read_spectra(folder, name_pattern=pattern)
    assert (spectra.labels.tolist(), spectra.groups.tolist()) == (["a", "a", "b"], [1, 2, 3])


def test_a_name_that_misses_the_pattern_is_named(folder):
    with pytest.raises(OrfError, match=r"'b_3_001\.asd'.*does not fit"):
        read_spectra(folder, name_pattern="a_{group}_*")
    with pytest.raises(OrfError, match="in braces"):
        read_spectra(folder, name_pattern="*.asd")


def test_a_joined_table_may_give_names_with_or_without_folder_and_extension(folder, write, log):
    table = write(
        "Field sheet\nstate;plant;scan\ndry;p;A_1_001\nwet;q;C:\\x\\infested\\pot3\\b_3_001.asd\n", "leaves é/t.csv"
    )
    spectra = read_spectra(folder, "state", "plant", join_table=table, progress=log.progress)
    assert spectra.labels.tolist() == ["dry", "", "wet"]
    assert log.says("no row for 1 spectrum: a_2_001.asd")


def test_a_joined_table_that_is_of_no_use_is_refused(folder, write):
    with pytest.raises(OrfError, match=r"No column of t\.csv"):
        read_spectra(folder, join_table=write("file,label\nz.asd,a\n", "t.csv"))
    with pytest.raises(OrfError, match="that differ"):
        read_spectra(folder, join_table=write("file,label\na_1_001,a\na_1_001.asd,b\n", "t.csv"))


def test_every_bad_file_is_named(folder, write):
    write(b"as7", "leaves é/healthy/cut.asd")
    write(b"", "leaves é/infested/empty.asd")
    with pytest.raises(OrfError, match=r"2 files .* healthy/cut\.asd, infested/empty\.asd"):
        read_spectra(folder)


def test_notes_exports_and_hidden_files_are_not_spectra(folder, write, log):
    write("Sunny all day.\nLamp changed at noon.", "leaves é/notes.txt")
    write(b"\xff\xd8", "leaves é/photo.jpg")
    write(b"\0\5", "leaves é/healthy/._a_1_001.asd")
    write("Wavelength\ta_1_001.asd\n350\t0.1\n351\t0.1\n", f"leaves é/{NAMES[0]}.txt")
    assert len(read_spectra(folder, progress=log.progress)) == 3
    assert log.says("notes.txt") and log.says("photo.jpg") and log.says("1 text export")


def test_a_bad_table_among_good_ones_is_an_error(write, tmp_path):
    write("wavelength,reflectance\n400,0.1\n500,0.2\n", "a.txt")
    write("wavelength,refl", "b.txt")
    with pytest.raises(OrfError, match=r"b\.txt"):
        read_spectra(tmp_path)


def test_files_of_two_instruments_share_the_range_that_both_cover(write, sig, tmp_path, log):
    for name, start in (("a", 400), ("b", 400), ("c", 405)):
        wavelengths = np.arange(start, start + 50, 10)
        write(sig(wavelengths, wavelengths / 10), f"{name}.sig")
    spectra = read_spectra(tmp_path, progress=log.progress)
    np.testing.assert_allclose(spectra.values, [[0.41, 0.42, 0.43, 0.44]] * 3)
    assert log.says("c.sig")


def test_a_file_that_ends_early_does_not_shorten_the_others(write, sig, tmp_path):
    write(sig([400, 410, 420, 430], [1] * 4), "a.sig")
    write(sig([400, 410, 420], [1] * 3), "b.sig")
    with pytest.raises(OrfError, match=r"b\.sig is cut short"):
        read_spectra(tmp_path)


def test_percentages_are_not_mixed_with_fractions(folder, write):
    write("label,350,351,352\na,20,30,40\n", "leaves é/old.csv")
    with pytest.raises(OrfError, match=r"old\.csv has larger values"):
        read_spectra(folder)


def test_missing_and_empty_sources(tmp_path):
    with pytest.raises(OrfError, match="holds no spectra"):
        read_spectra(tmp_path)
    with pytest.raises(OrfError, match=r"no file .*gone\.csv"):
        read_spectra(tmp_path / "gone.csv")


def test_collect_writes_a_table_that_reads_as_the_folder_does(folder, tmp_path):
    result = CollectSpectra(spectra_folder=folder, output=tmp_path / "all.csv").run()
    table, files = read_spectra(tmp_path / "all.csv"), read_spectra(folder)
    for name in ("values", "wavelengths", "labels", "groups"):
        np.testing.assert_array_equal(getattr(table, name), getattr(files, name))
    assert result.values == {"spectrum_count": 3, "band_count": 20}


def test_a_table_collected_into_the_folder_does_not_double_its_spectra(folder):
    CollectSpectra(spectra_folder=folder, output=folder / "all.csv").run()
    assert len(read_spectra(folder)) == 3


def test_collect_does_not_write_over_a_file_in_the_folder(write, tmp_path):
    path = write("label,400,500\na,1,2\n")
    with pytest.raises(OrfError, match="one of the inputs"):
        CollectSpectra(spectra_folder=tmp_path, output=path).run()
    assert path.read_text() == "label,400,500\na,1,2\n"


def test_collect_takes_labelled_pixels(raster, tmp_path):
    image = raster(np.arange(1, 13, dtype=np.int16).reshape(3, 2, 2))
    labels = raster(np.uint8([[0, 7], [2, 0]]), "labels.tif")
    CollectSpectra(raster=image, label_raster=labels, output=tmp_path / "all.csv").run()
    table = read_spectra(tmp_path / "all.csv")
    assert (table.values.tolist(), table.labels.tolist()) == ([[2, 6, 10], [3, 7, 11]], [7, 2])
    assert table.coordinates.tolist() == [[400_015, 5_799_995], [400_005, 5_799_985]]
