import numpy as np
import pytest
import rasterio

from orf_engine import OrfError
from orf_engine.raster.pixels.cube import Cube

CENTRES = np.linspace(379.027, 1000.95, 1000).round(6)
VALUES = np.arange(1, 6001, dtype=">f4").reshape(2, 1000, 3)  # lines x bands x samples
ENTRIES = [
    "samples = 3\nlines = 2\nbands = 1000",
    "data type = 4\ninterleave = bil\nbyte order = 1",
    "map info = {UTM, 1, 1, 500000, 4000060, 1, 1, 33, North, WGS-84}",
]


def long_header(place):
    listed = "wavelength = {" + ", ".join(f"{centre:.6f}" for centre in CENTRES) + "}"
    return "\n".join(["ENVI", *ENTRIES[:place], listed, *ENTRIES[place:], ""])


@pytest.mark.parametrize("place", range(4))
def test_a_header_is_read_past_a_very_long_line(write, place):
    files = [write(VALUES.tobytes(), "é & co/cube.bil"), write(long_header(place), "é & co/cube.hdr")]
    with Cube(files[0]) as cube:
        np.testing.assert_allclose(cube.bands.wavelengths, CENTRES)
        assert (cube.grid.crs.to_epsg(), cube.grid.transform.c) == (32633, 500_000)
        assert cube.files == list(map(str, files))
        assert sorted(cube.sample().values.tolist()) == VALUES.transpose(0, 2, 1).reshape(6, -1).tolist()


def test_an_image_with_a_long_header_that_is_cut_short_is_refused(write):
    write(long_header(1), "cube.hdr")
    with pytest.raises(OrfError, match=r"cube\.bil is incomplete"):
        Cube(write(VALUES.tobytes()[:-40], "cube.bil"))


@pytest.mark.parametrize("name", ["cube.hdr", "cube.tif.hdr"])
@pytest.mark.parametrize(
    ("bands", "kind", "centres", "scaled"), [(3, 2, [450, 650], True), (3, 4, [450, 650], False), (4, 2, None, False)]
)
def test_a_header_beside_a_geotiff_describes_it_if_it_fits(write, tmp_path, name, bands, kind, centres, scaled):
    profile = {"width": 3, "height": 2, "count": 3, "dtype": "int16", "transform": rasterio.Affine(1, 0, 5, 0, -1, 5)}
    with rasterio.open(tmp_path / "cube.tif", "w", **profile) as dataset:
        dataset.write(np.arange(1, 19).reshape(3, 2, 3))
    header = write(
        f"ENVI\nsamples = 3\nlines = 2\nbands = {bands}\nfile type = TIFF\ndata type = {kind}\nbbl = {{1, 0, 1}}\n"
        "wavelength = {\n 0.45, 0.55,\n 0.65}\nreflectance scale factor = 10000\n",
        name,
    )
    with Cube(tmp_path / "cube.tif") as cube:
        assert (centres and cube.bands.wavelengths.tolist(), cube.bands.scaled) == (centres, scaled)
        assert (cube.bands.wavelengths is None) == (centres is None)
        assert str(header) in cube.files
