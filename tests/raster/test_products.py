"""Each provider's product, as it is delivered."""

import pickle
import re
import shutil
import tempfile
import zipfile

import numpy as np
import pytest
from affine import Affine
from rasterio.windows import Window

from orf_engine import OrfError
from orf_engine.options.inputs import ImageOptions
from orf_engine.raster.formats.raster_file import RasterFile
from orf_engine.raster.pixels.cube import Cube
from orf_engine.raster.products import hdf, storage
from tools.simulated_products import EPSG, LEFT, TOP, WRITERS, Scene, planetscope, write_raster

SCENE = Scene()
WHOLE = Window(0, 0, SCENE.width, SCENE.height)
IN_HDF5 = ["NEON", "PRISMA", "Tanager", "EMIT"]


def expected(written, hidden=SCENE.fill | SCENE.cloud):
    return np.where(hidden, np.nan, [SCENE.band(nm) for nm in written.wavelengths])


def check(path, written):
    with Cube(path) as cube:
        assert (cube.sensor, cube.date, cube.grid.crs.to_epsg()) == (written.sensor, written.date, EPSG)
        assert cube.grid.transform == Affine(written.pixel_size, 0, LEFT, 0, -written.pixel_size, TOP)
        assert np.allclose(cube.bands.wavelengths, written.wavelengths, atol=0.5) and np.all(cube.bands.fwhm > 0)
        values = expected(written)
        assert np.allclose(cube.read(WHOLE), values, atol=1e-4, equal_nan=True)
        window, columns = Window(7, 5, 38, 29), np.array([3, 0])
        assert np.allclose(cube.read(window, columns), values[columns, 5:34, 7:45], atol=1e-4, equal_nan=True)


@pytest.mark.parametrize("form", ["main file", "folder", "zip", "tar", "gztar"])
@pytest.mark.parametrize("kind", WRITERS)
def test_a_product_gives_reflectance_bands_date_grid_and_mask(originals, tmp_path, kind, form):
    folder, written = originals[kind]
    path = {"main file": written.main, "folder": folder}.get(form)
    check(path or shutil.make_archive(tmp_path / "Lac Léman", form, folder), written)


@pytest.mark.parametrize("kind", IN_HDF5)
def test_gdal_reads_hdf5_as_h5py_does(originals, monkeypatch, kind):
    pytest.importorskip("osgeo.gdal")
    monkeypatch.setattr(hdf, "find_spec", lambda name: name == "osgeo")
    check(originals[kind][1].main, originals[kind][1])


@pytest.mark.parametrize("kind", WRITERS)
def test_without_the_providers_mask_only_fill_is_hidden(originals, kind):
    folder, written = originals[kind]
    with Cube(folder, ImageOptions(provider_mask=False)) as cube:
        assert np.allclose(cube.read(WHOLE), expected(written, SCENE.fill), atol=1e-4, equal_nan=True)
        assert cube.bands.scaled or kind == "band files"


@pytest.mark.parametrize("kind", WRITERS)
def test_a_worker_reads_the_same_pixels_from_a_description(originals, kind):
    with Cube(originals[kind][0]) as cube, pickle.loads(pickle.dumps(cube.spec)).open() as reader:
        assert np.array_equal(
            reader.stored(WHOLE, cube.indexes, None).values(), cube.block(WHOLE).values(), equal_nan=True
        )


@pytest.mark.parametrize("kind", [kind for kind in WRITERS if "Sentinel" not in kind])  # JPEG 2000 averages
def test_a_reduced_read_picks_pixels(originals, kind):
    folder, written = originals[kind]
    with Cube(folder) as cube:
        reduced = cube.stored(WHOLE, cube.indexes, None, (12, 16)).values().reshape(-1, 12, 16)
        assert np.allclose(reduced, expected(written)[:, 1::3, 1::3], atol=1e-4, equal_nan=True)


@pytest.mark.parametrize(
    ("kind", "file"),
    [
        ("Sentinel-2 L2A", "*_B11_20m.jp2"),
        ("Sentinel-2 L2A", "*_SCL_20m.jp2"),
        ("Sentinel-2 L2A", "MTD_MSIL2A.xml"),
        ("Landsat 9", "*_SR_B4.TIF"),
        ("Landsat 9", "*_QA_PIXEL.TIF"),
        ("EnMAP", "*METADATA.XML"),
        ("EnMAP", "*SPECTRAL_IMAGE.TIF"),
    ],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_a_missing_file_is_named(product, tmp_path, kind, file, zipped):
    folder, _ = product(kind)
    (lost := next(folder.rglob(file))).unlink()
    with pytest.raises(OrfError, match=f"{re.escape(lost.name)} is missing"):
        Cube(shutil.make_archive(tmp_path / "a", "zip", folder) if zipped else folder)


@pytest.mark.parametrize(
    ("kind", "file"),
    [
        ("Sentinel-2 L2A", "*_B04_10m.jp2"),
        ("Sentinel-2 L2A", "*_SCL_20m.jp2"),
        ("Sentinel-2 L2A", "MTD_MSIL2A.xml"),
        ("Landsat 9", "*_SR_B4.TIF"),
        ("EnMAP", "*METADATA.XML"),
        ("EnMAP", "*SPECTRAL_IMAGE.TIF"),
        ("EnMAP", "*CLOUD.TIF"),
        ("PlanetScope", "*SR_8b_clip.tif"),
        ("EMIT", "*MASK*"),
        ("EMIT", "*RFL*"),
        ("NEON", "*.h5"),
        ("band files", "*B02*"),
    ],
)
@pytest.mark.parametrize("share", [0, 0.9])
def test_a_file_that_is_cut_short_is_named(product, kind, file, share):
    folder, _ = product(kind)
    content = (cut := next(folder.rglob(file))).read_bytes()
    cut.write_bytes(content[: int(share * len(content))])
    with pytest.raises(OrfError, match=re.escape(cut.name)):
        Cube(folder)


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
def test_an_archive_that_is_cut_short_is_named(originals, tmp_path, form):
    archive = tmp_path / shutil.make_archive(tmp_path / "scene", form, originals["EnMAP"][0])
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 2])
    with pytest.raises(OrfError, match=f"{archive.name} is damaged or cut short"):
        Cube(archive)


@pytest.mark.parametrize(("kind", "file"), [("EMIT", "*MASK*"), ("PlanetScope", "*udm2*"), ("EnMAP", "*CLOUD.TIF")])
def test_a_mask_that_is_a_download_of_its_own_is_asked_for(product, log, kind, file):
    folder, _ = product(kind)
    next(folder.glob(file)).unlink()
    with Cube(folder, progress=log.progress) as cube:
        assert np.array_equal(np.isnan(cube.read(WHOLE)[0]), SCENE.fill)
    assert log.says(f"{file.strip('*')}") and log.says("clouds are not left out")


def test_the_names_that_qgis_gives_to_parts_of_a_product_stand_for_all_of_it(originals, tmp_path):
    folder, written = originals["Sentinel-2 L2A"]
    check(f"SENTINEL2_L2A:{written.main}:10m:EPSG_32633", written)
    archive = shutil.make_archive(tmp_path / "s2", "zip", folder)
    check(f"SENTINEL2_L2A:/vsizip/{archive}/{written.main.relative_to(folder).as_posix()}:20m:EPSG_32633", written)
    check(f'HDF5:"{originals["NEON"][1].main}"://SITE/Reflectance/Reflectance_Data', originals["NEON"][1])


def test_a_mask_of_a_lake_reads_only_the_lake(tmp_path, monkeypatch):
    scene, read, windows = Scene(1200, 1200), RasterFile.read, []
    main = planetscope(tmp_path, scene).main
    lake = np.zeros((1200, 1200), "uint8")
    lake[600:630, 600:630] = 1
    monkeypatch.setattr(RasterFile, "read", lambda *arguments: windows.append(arguments[2]) or read(*arguments))
    with Cube(main, mask=write_raster(tmp_path / "lake.tif", lake, 3)) as cube:
        assert sum(np.isfinite(cube.read(window)[0]).sum() for window in cube.windows()) == 900
    assert len(cube.windows()) > 10 and len(set(map(repr, windows))) == 1


def test_what_is_unpacked_goes_with_the_image_and_has_a_limit(originals, tmp_path, monkeypatch):
    archive = shutil.make_archive(tmp_path / "a", "zip", originals["PRISMA"][0])
    monkeypatch.setattr(tempfile, "tempdir", str(temporary := tmp_path / "temporary"))
    temporary.mkdir()
    with Cube(archive) as cube:
        assert cube.files == [archive] and any(temporary.iterdir())
    del cube
    assert not any(temporary.iterdir())
    monkeypatch.setattr(storage, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(OrfError, match="too large to unpack"):
        Cube(archive)


def test_members_that_lead_out_of_an_archive_are_passed_over(originals, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../scene.h5", originals["NEON"][1].main.read_bytes())
    with pytest.raises(OrfError, match="holds no image"):
        Cube(tmp_path / "a.zip")


@pytest.mark.parametrize("name", ["composite{}.tif", "2024-03-18_strip_8121430_composite{}_file_format.tif"])
def test_a_planetscope_composite_is_a_product_and_a_users_composite_is_not(product, tmp_path, name):
    folder, written = product("PlanetScope", "order/files")
    image, mask = written.main.rename(folder / name.format("")), next(folder.glob("*udm2*"))
    mask = mask.rename(folder / name.format("_udm2"))
    for scene in ("093012_45", "093014_71"):
        (folder / f"20240318_{scene}_24a8_3B_AnalyticMS_8b_metadata_clip.xml").write_text("<a/>")
    assert Cube(folder).has_cloud_mask and not Cube(folder).bands.scaled  # It may be radiance.
    (folder.parent / "manifest.json").write_text('{"planet/bundle_type": "analytic_8b_sr_udm2"}')
    for path in (image, folder, shutil.make_archive(tmp_path / "a", "zip", folder.parent)):
        check(path, written)
    mask.unlink()
    assert not Cube(image).sensor


def test_a_neon_tile_has_the_date_of_most_of_its_pixels(product):
    import h5py

    main = product("NEON")[1].main
    with h5py.File(
        tile := main.rename(main.with_name("NEON_D17_SITE_DP3_399000_5800000_reflectance.h5")), "r+"
    ) as file:
        days = np.where(SCENE.fill, -9999, np.where(SCENE.cloud, 20240311, 20240318)).astype("int32")
        file["SITE/Reflectance/Metadata/Ancillary_Imagery/Acquisition_Date"] = days
    assert Cube(tile).date == "2024-03-18"


def test_emits_later_mask_is_read_by_the_names_of_its_bands(product):
    import h5py

    folder, written = product("EMIT")
    with h5py.File(next(folder.glob("*MASK*")), "r+") as file:
        file["sensor_band_parameters/mask_bands"][:] = [b"SpecTf-Cloud Flag", b"Cloud Flag", b"Water Flag"]
    check(folder, written)


def test_a_cubes_axes_are_not_guessed(tmp_path, write):
    import h5py

    with h5py.File(tmp_path / "cube.h5", "w") as file:
        file["cube"] = np.arange(1, 61, dtype="int16").reshape(3, 4, 5)
    with pytest.raises(OrfError, match=r"3 x 4 x 5 values, and does not say which axis"):
        Cube(tmp_path / "cube.h5")
    assert len(Cube(tmp_path / "cube.h5", ImageOptions(wavelengths=write("nm\n500\n600\n700\n"))).bands) == 3


def test_real_neon(real_data):
    import h5py

    path = real_data / "products/neon/ex.h5"
    with Cube(path) as cube, h5py.File(path) as file:
        assert (len(cube.bands), cube.grid.width, cube.grid.height, cube.grid.crs.to_epsg()) == (426, 30, 30, 32611)
        stored = file["SJER/Reflectance/Reflectance_Data"][3, 20]
        assert np.allclose(cube.read(Window(20, 3, 1, 1)).ravel(), stored / 10000)


@pytest.mark.parametrize("form", ["txt", "xml", "json"])
def test_real_landsat(real_data, tmp_path, form):
    for file in (real_data / "products/landsat").iterdir():
        if file.suffix in (".TIF", f".{form}"):
            shutil.copy(file, tmp_path)
    with Cube(tmp_path) as cube:
        assert (cube.date, cube.declared.gain[3], cube.declared.offset[3]) == ("2019-12-01", 2.75e-5, -0.2)
        whole = Window(0, 0, 512, 512)
        seen, clouded = np.isfinite(cube.read(whole)[0]).sum(), cube.clouded(whole).sum()
        assert 0.81 < clouded / (seen + clouded) < 0.92  # The MTL gives 81% of cloud, without its shadows.


def test_real_planetscope_radiance_becomes_reflectance(real_data):
    with Cube(real_data / "products/planetscope") as cube:
        assert (cube.sensor, cube.date, cube.declared.gain[0]) == ("PlanetScope Dove", "2017-08-31", 1.81512636125e-05)
        assert 0.05 < np.median(cube.sample().values) < 0.3


def test_real_metadata_of_sentinel_2_and_enmap(real_data, tmp_path):
    safe = shutil.copytree(next((real_data / "products/sentinel2").iterdir()), tmp_path / "a.SAFE")
    for entry in re.findall(r"<IMAGE_FILE>(.*_(\d0)m)<", (safe / "MTD_MSIL2A.xml").read_text(encoding="utf-8")):
        side = 120 // int(entry[1])
        write_raster(
            safe / f"{entry[0]}.tif", np.full((side, side), 4 if "SCL" in entry[0] else 3500, "uint16"), int(entry[1])
        )
    with Cube(safe) as cube:
        assert (cube.date, len(cube.bands), cube.bands.wavelengths[7]) == ("2022-04-13", 12, 833)
        assert np.allclose(cube.sample().values, 0.25)
    shutil.unpack_archive(real_data / "products/enmap/enmap_L2A_gtif_qualification.zip", tmp_path)
    main = write_raster(next(tmp_path.rglob("*SPECTRAL_IMAGE.TIF")), np.full((218, 2, 2), 2500, "int16"), 30)
    with Cube(main, ImageOptions(provider_mask=False)) as cube:
        assert (cube.date, cube.bands.wavelengths[0], cube.bands.fwhm[0]) == ("2017-06-26", 423.03, 6.93)
        assert len(cube.bands) == 218 and np.allclose(cube.sample().values, 0.25)
