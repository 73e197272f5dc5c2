from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter
from scipy.spatial import ConvexHull

from orf_engine.errors import OrfError
from orf_engine.options.preparation import INDICES
from orf_engine.preparation.filters import Axis
from orf_engine.preparation.pipeline import Steps, average_replicates, fit_preparation
from orf_engine.runtime.progress import Progress
from orf_engine.spectra.core import Bands, Spectra

ALONG_THE_SPECTRUM = [{"smoothing": 60}, {"derivative": 1}, {"derivative": 2, "smoothing": 90}, {"continuum": True}]
EVERY_STEP = [
    *ALONG_THE_SPECTRUM,
    {"brightness": True},
    {"indices": tuple(INDICES), "smoothing": 30},
    {"mnf": 4, "brightness": True, "derivative": 1},
]
#: Two detectors that overlap from 660 to 700 nm, the second with wider steps.
OVERLAPPING = np.r_[np.arange(400.0, 701, 6), np.arange(660.2, 1100, 11)]


def noise(wavelengths, rows=5):
    return Spectra(np.random.default_rng(0).uniform(0.1, 0.6, (rows, len(wavelengths))), Bands.at(wavelengths))


def test_default_options_hand_the_block_back(leaves, fitted):
    spectra = leaves()
    block = np.ascontiguousarray(spectra.values.T, np.float32)
    assert fitted(spectra).apply(block) is block


def test_dropped_ranges_are_not_read(leaves, fitted):
    spectra = leaves()
    preparation = fitted(spectra, drop_water=True, drop_ranges="400 - 420 nm, 990 to 940, 760")
    nm = spectra.wavelengths
    gone = [(1350, 1450), (1773, 2020), (2400, 2500), (400, 420), (940, 990), (760, 760)]
    expected = [centre for centre in nm if not any(low <= centre <= high for low, high in gone)]
    assert nm[preparation.columns].tolist() == preparation.features.wavelengths.tolist() == expected


@pytest.mark.parametrize(
    ("ranges", "message"), [("red", "not a wavelength range"), ("1.35-1.45", "micrometres"), ("300-3000", "leave none")]
)
def test_bad_ranges_are_refused(leaves, fitted, ranges, message):
    with pytest.raises(OrfError, match=message):
        fitted(leaves(), drop_ranges=ranges)


def test_ranges_need_wavelengths(fitted):
    with pytest.raises(OrfError, match="no wavelengths"):
        fitted(Spectra(np.ones((3, 9)), Bands.numbered(9)), drop_water=True)


@given(st.integers(3, 9), st.integers(2, 5), st.integers(0, 2), st.sampled_from([1.0, 2.5, 10.0]))
def test_filter_is_scipys_on_even_spacing(prepared, half, order, derivative, step):
    spectra, window = noise(500 + step * np.arange(40)), 2 * half + 1
    ours = prepared(spectra, smoothing=window * step, smoothing_order=order, derivative=derivative)
    assert_allclose(ours, savgol_filter(spectra.values, window, order, derivative, step), atol=2e-6)


@pytest.mark.parametrize("window", [7, 39, 40])
def test_a_window_that_is_too_narrow_to_smooth_is_pointed_out(window):
    spectra, warnings = noise(np.arange(400.0, 700, 10)), []
    smoothed = fit_preparation(Steps(smoothing=window), spectra, Progress(warn=warnings.append)).table(spectra.values)
    assert bool(warnings) == np.allclose(smoothed, spectra.values) == (window < 40)


def test_without_wavelengths_the_window_is_in_bands(prepared):
    spectra = replace(noise(np.arange(30)), bands=Bands.numbered(30))
    assert_allclose(prepared(spectra, smoothing=7), savgol_filter(spectra.values, 7, 2), atol=1e-6)


@pytest.mark.parametrize("smoothing", [0, 50])
def test_derivatives_are_per_nanometre_on_uneven_overlapping_bands(prepared, smoothing):
    x = OVERLAPPING - 700
    spectra = Spectra((0.2 + 1e-4 * x + 2e-6 * x**2)[None], Bands.at(OVERLAPPING))
    assert_allclose(prepared(spectra, derivative=1, smoothing=smoothing)[0], 1e-4 + 4e-6 * x, atol=1e-7)
    assert_allclose(prepared(spectra, derivative=2, smoothing=smoothing)[0], 4e-6, atol=2e-8)


@pytest.mark.parametrize("twin", [0.0, 0.05])
def test_bands_that_nearly_coincide_do_not_blow_up_the_slope(prepared, twin):
    nm = np.r_[np.arange(400.0, 701, 10), np.arange(680.0, 1000, 10) + twin]
    assert np.abs(prepared(noise(nm, 50), derivative=1)).max() < 0.5 / 5


@pytest.mark.parametrize("options", EVERY_STEP[:5])
def test_the_order_of_the_columns_does_not_matter(prepared, options):
    spectra, shuffle = noise(OVERLAPPING), np.random.default_rng(1).permutation(len(OVERLAPPING))
    expected = prepared(spectra, **options)[:, shuffle]
    assert_allclose(prepared(spectra.take_bands(shuffle), **options), expected, atol=1e-6)


@pytest.mark.parametrize("options", ALONG_THE_SPECTRUM)
@pytest.mark.parametrize("missing", [(), (610, 620)], ids=["a dropped range between two bands", "a gap"])
def test_nothing_is_bridged(prepared, options, missing):
    spectra = noise(np.setdiff1d(np.arange(400.0, 900, 10), missing))
    below = spectra.wavelengths <= 600
    apart = [prepared(spectra.take_bands(side), **options) for side in (below, ~below)]
    assert_array_equal(prepared(spectra, drop_ranges="" if missing else "603-606", **options), np.hstack(apart))


def test_a_change_of_spacing_is_no_gap():
    nm = np.r_[np.arange(350, 1000, 1.4), np.arange(990, 1900, 3.8), np.arange(1902, 2500, 10)]
    assert Axis.of(Bands.at(nm)).bounds.tolist() == [0, len(nm)]


def test_a_lone_band_has_no_slope_and_too_few_bands_are_refused(prepared):
    spectra = noise(np.r_[np.arange(400.0, 600, 10), 900])
    assert not prepared(spectra, derivative=1)[:, -1].any()
    with pytest.raises(OrfError, match="at least 3 neighbouring bands"):
        prepared(noise([500.0, 510.0]), derivative=2)


def test_continuum_is_the_upper_convex_hull(prepared):
    spectra = noise(np.sort(OVERLAPPING), 70)
    nm = spectra.wavelengths
    for spectrum, ours in zip(spectra.values, prepared(spectra, continuum=True), strict=True):
        hull = ConvexHull(np.r_[np.c_[nm, spectrum], [[nm[0], -9], [nm[-1], -9]]])
        top = np.sort(hull.vertices[hull.vertices < len(nm)])
        assert_allclose(ours, spectrum / np.interp(nm, nm[top], spectrum[top]), atol=1e-6)


def test_brightness_leaves_the_shape(leaves, prepared):
    values = leaves().values
    expected = values / np.sqrt(np.mean(values**2, axis=1, keepdims=True))
    assert_allclose(prepared(leaves(scale=10_000), brightness=True), expected, rtol=1e-5)


@pytest.mark.parametrize("options", EVERY_STEP)
def test_odd_pixels_give_finite_features_whatever_comes_with_them(leaves, fitted, options):
    preparation, rng = fitted(leaves(), **options), np.random.default_rng(0)
    block = rng.normal(0, 0.2, (len(preparation.columns), 700)).astype(np.float32)
    block[:, :5] = [0, -0.1, 1e-42, np.finfo(np.float32).max, np.finfo(np.float32).min]
    block[::2, 5:8] = [0, 3e38, -3e38]
    features = preparation.apply(block)
    assert np.isfinite(features).all()
    assert features.dtype == np.float32 and features.flags.c_contiguous and len(features) == len(preparation.features)
    for part in (slice(9, 10), slice(3, 270), slice(0, 0)):
        assert_array_equal(preparation.apply(block[:, part]), features[:, part])


@pytest.mark.parametrize("scale", [1, 100, 10_000])
def test_indices_are_the_published_ones_in_any_unit(leaves, prepared, scale):
    r = dict(zip(leaves().wavelengths, leaves().values.T, strict=True))
    expected = [
        (r[800] - r[670]) / (r[800] + r[670]),
        2.5 * (r[800] - r[670]) / (r[800] + 6 * r[670] - 7.5 * r[470] + 1),
        700 + 40 * ((r[670] + r[780]) / 2 - r[700]) / (r[740] - r[700]),
        1 / r[550] - 1 / r[700],
    ]
    table = prepared(leaves(scale=scale), indices="NDVI, EVI, REP, ARI")
    assert_allclose(table[:, -4:], np.transpose(expected), rtol=1e-4, atol=1e-4)
    assert_allclose(table[:, :-4], leaves(scale=scale).values, rtol=1e-6)


def test_indices_come_from_reflectance_even_beside_a_derivative(leaves, prepared):
    alone = prepared(leaves(), indices="SAVI")[:, -1]
    assert_array_equal(prepared(leaves(), indices="SAVI", derivative=1, brightness=True)[:, -1], alone)


def test_broad_indices_accept_a_cameras_bands(leaves, prepared):
    spectra = leaves([475, 560, 668, 717, 842])
    red, nir = spectra.values[:, 2], spectra.values[:, 4]
    assert_allclose(prepared(spectra, indices="NDVI")[:, -1], (nir - red) / (nir + red), rtol=1e-5)


def test_an_index_that_the_data_cannot_give_is_refused(leaves, fitted):
    with pytest.raises(OrfError, match=r"NDWI needs a band at 1240 nm.*400 to 990 nm"):
        fitted(leaves(np.arange(400, 1000, 10)), indices="NDWI")
    with pytest.raises(OrfError, match="WBI needs a band at 970 nm"):
        fitted(leaves(), indices="WBI", drop_ranges="965-975")
    with pytest.raises(OrfError, match="without wavelengths"):
        fitted(replace(leaves(), bands=Bands.numbered(211)), indices="NDVI")
    with pytest.raises(OrfError, match="one band"):
        fitted(leaves([600, 730, 800]), indices="VOG1")
    with pytest.raises(OrfError, match="EVI is defined for reflectance"):
        fitted(leaves(scale=1e6), indices="NDVI, EVI")


@pytest.mark.parametrize("rows", [60, 600])
def test_mnf_finds_a_faint_signal_beside_loud_noise(prepared, rows):
    rng, nm = np.random.default_rng(0), np.arange(400.0, 1400, 10)
    signal = rng.normal(size=rows)
    values = signal[:, None] * np.sin(nm / 200) + rng.normal(size=(rows, len(nm))) * np.where(nm > 1300, 30, 0.3)
    first = prepared(Spectra(values, Bands.at(nm)), mnf=3)[:, 0]
    assert abs(np.corrcoef(first, signal)[0, 1]) > 0.98


def test_mnf_gives_no_more_components_than_the_data_hold(fitted):
    assert fitted(noise(np.arange(400.0, 900, 10), 4), mnf=20).features.names == ("MNF1", "MNF2", "MNF3")


def test_replicates_are_averaged_within_their_class():
    values = np.array([[1, 2], [9, 9], [3, np.nan], [5, 6], [7, 7], [8, 8]], np.float32)
    plants = np.array(["p1", "p2", "P1 ", "p1", "", ""])
    spectra = Spectra(values, Bands.numbered(2), np.array(list("aaabaa")), attributes={"Plant": plants})
    means = average_replicates(spectra, "plant")
    assert means.values.tolist() == [[2, 2], [9, 9], [5, 6], [7, 7], [8, 8]]
    assert means.labels.tolist() == list("aabaa")


def test_replicates_can_be_the_groups_and_an_unknown_column_is_named():
    spectra = Spectra(np.arange(4.0)[:, None], Bands.numbered(1), groups=np.array([7, 3, 7, 3]))
    means = average_replicates(spectra, "group")
    assert (means.values.ravel().tolist(), means.groups.tolist()) == ([1, 2], [7, 3])
    with pytest.raises(OrfError, match=r"no column 'pot'.*group"):
        average_replicates(spectra, "pot")
