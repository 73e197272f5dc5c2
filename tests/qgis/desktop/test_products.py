"""'Add satellite product' from the panel, through Processing's own dialog."""

import numpy as np
import rasterio
from processing.gui.AlgorithmDialog import AlgorithmDialog
from qgis import utils
from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QTimer


def test_the_panels_button_shows_a_product_and_makes_it_the_image(site, tmp_path, wait):
    with rasterio.open(site / "image_2024-03-18.tif") as image:
        (folder := tmp_path / "flight").mkdir()
        for band, name in enumerate(("blue", "green", "red", "nir"), 1):
            with rasterio.open(folder / f"{name}.tif", "w", **image.profile | {"count": 1}) as file:
                file.write(np.abs(image.read(5 * band)), 1)

    def fill_in():
        (dialog,) = (w for w in QgsApplication.topLevelWidgets() if isinstance(w, AlgorithmDialog) and w.isVisible())
        dialog.setParameters({"FOLDER": str(folder), "OUTPUT": str(tmp_path / "layers")})
        dialog.algorithmFinished.connect(lambda *_: QTimer.singleShot(0, dialog.close))
        dialog.runButton().click()

    plugin = utils.plugins["oblique_forest"]
    plugin.action.trigger()
    QTimer.singleShot(200, fill_in)
    plugin.panel.image.product.click()
    wait(lambda: not plugin.panel.live.busy)
    layer = plugin.panel.image.layer.currentLayer()
    assert layer.name() == "flight" and layer.renderer().usesBands() == [3, 2, 1]
