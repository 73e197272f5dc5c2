"""Training on two dates of the simulated site from the toolbox."""

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("own_labels", [False, True])
def test_whole_images_are_left_out(run, sample_folder, image, polygons, tmp_path, own_labels):
    more = {
        "MORE_RASTERS": [str(sample_folder / "image_2024-03-11.tif")],
        "MORE_LABELS": [polygons] if own_labels else None,
    }
    result = run(
        "orf:train",
        RASTER=image,
        LABELS=polygons,
        LABEL_FIELD="class",
        TREES=10,
        OUTPUT_MODEL=tmp_path / "m.orf",
        **more,
    )
    assert "whole images" in result["SUMMARY"] and result["OVERALL_ACCURACY"] > 0.7
