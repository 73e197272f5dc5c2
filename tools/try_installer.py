"""Try the installer as a user would, in the desktop of a QGIS that lacks our libraries. It needs the network.

    ORF_ZIP=dist/oblique_forest-VERSION.zip ORF_OUT=FOLDER qgis --profiles-path NEW_FOLDER --code tools/try_installer.py

It installs the ZIP, presses Install (after one cancel), runs the demo, and checks that QGIS's NumPy, GDAL tools and
reprojection give what they gave before. Started again on the same profile, it runs the demo, repairs and removes.
FOLDER gets a picture of each dialog. The exit status is 0 if all went well.
"""

from __future__ import annotations

import os
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis import utils
from qgis.core import QgsApplication, QgsCoordinateReferenceSystem, QgsCoordinateTransform, QgsProject
from qgis.PyQt.QtCore import QTimer

PLUGIN, OUT = "oblique_forest", Path(os.environ["ORF_OUT"])
STARTED = time.monotonic()


def say(text: object) -> None:
    print(f"{time.monotonic() - STARTED:5.0f} s  {text}", file=sys.__stdout__, flush=True)


def wait(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 1200
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        QgsApplication.processEvents()
        time.sleep(0.02)


def picture(widget: Any, name: str) -> None:
    settled = time.monotonic() + 0.3
    wait(lambda: time.monotonic() > settled)
    widget.grab().save(str(OUT / f"{name}.png"))


def qgis_itself() -> dict[str, Any]:
    """What must be the same afterwards."""
    import numpy
    from osgeo import gdal, gdal_array, osr
    from qgis import processing

    image = str(Path(sys.modules[PLUGIN].__path__[0], "orf_engine", "sample_data", "truth_2024-03-18.tif"))
    warped = processing.run(
        "gdal:warpreproject", {"INPUT": image, "TARGET_CRS": "EPSG:3857", "OUTPUT": "TEMPORARY_OUTPUT"}
    )
    calculated = processing.run(
        "gdal:rastercalculator", {"INPUT_A": image, "BAND_A": 1, "FORMULA": "A*2", "OUTPUT": "TEMPORARY_OUTPUT"}
    )
    systems = (QgsCoordinateReferenceSystem(code) for code in ("EPSG:4326", "EPSG:3035"))
    return {
        "numpy": (numpy.__version__, numpy.__file__),
        "gdal": (gdal.__version__, gdal.GetConfigOption("GDAL_DATA")),
        "drivers": {gdal.GetDriver(number).ShortName for number in range(gdal.GetDriverCount())},
        "proj": osr.GetPROJSearchPaths(),
        "tools": [int(gdal_array.LoadFile(result["OUTPUT"]).sum()) for result in (warped, calculated)],
        "point": QgsCoordinateTransform(*systems, QgsProject.instance()).transform(15, 45).toString(3),
        # scikit-learn sets two variables for OpenMP wherever it is imported.
        "environment": {item for item in os.environ.items() if not item[0].startswith("KMP_")},
    }


def assert_unchanged(before: dict[str, Any]) -> None:
    for name, value in qgis_itself().items():
        assert value == before[name], (name, value ^ before[name] if isinstance(value, set) else (before[name], value))


def press(dialog: Any, button: Any) -> None:
    button.click()
    wait(lambda: dialog.task is None)
    say(dialog.status.text())


def examine(plugin: Any, name: str) -> str:
    plugin.show_doctor()
    wait(plugin.doctor.bar.isHidden)
    picture(plugin.doctor, name)
    plugin.doctor.close()
    return plugin.doctor.report.toPlainText()


def demo() -> None:
    """On a thread of QGIS's, as the toolbox runs it."""
    from qgis.core import QgsProcessingAlgRunnerTask, QgsProcessingContext, QgsProcessingFeedback

    algorithm = QgsApplication.processingRegistry().algorithmById("orf:demo")
    context, feedback, outcomes = QgsProcessingContext(), QgsProcessingFeedback(), []
    task = QgsProcessingAlgRunnerTask(algorithm, {"OUTPUT": str(OUT / "demo")}, context, feedback)
    task.executed.connect(lambda *outcome: outcomes.append(outcome))
    QgsApplication.taskManager().addTask(task)
    wait(lambda: outcomes)
    assert outcomes[0][0], feedback.textLog()
    assert "Compiling" not in feedback.textLog(), "the first map waited for the compiler"
    say(outcomes[0][1]["SUMMARY"])


def first_start() -> None:
    import pyplugin_installer

    pyplugin_installer.instance().installFromZipFile(os.environ["ORF_ZIP"])
    plugin, before = utils.plugins[PLUGIN], qgis_itself()
    for item in utils.iface.messageBar().items():
        if item.title() != "Oblique Forest":
            utils.iface.messageBar().popWidget(item)
    picture(utils.iface.mainWindow(), "1-offer")
    assert "Not installed" in examine(plugin, "2-doctor-before")
    plugin.action.trigger()
    dialog = plugin.installer
    picture(dialog, "3-consent")
    dialog.install_button.click()
    wait(lambda: "Collecting" in dialog.log.toPlainText() or dialog.task is None)
    press(dialog, dialog.close_button)
    picture(dialog, "4-cancelled")
    assert not plugin.store.root.exists()
    dialog.install_button.click()
    wait(lambda: dialog.bar.value() > 30 or dialog.task is None)
    picture(dialog, "5-progress")
    wait(lambda: dialog.task is None)
    (OUT / "pip.log").write_text(dialog.log.toPlainText(), encoding="utf-8")
    picture(dialog, "6-done")
    assert plugin.store.current() and plugin.panel, dialog.status.text()
    say(plugin.store.current().packages)
    wait(lambda: dialog.compiling.over)
    say(f"compiled: {dialog.compiling.succeeded}")
    demo()
    report = examine(plugin, "7-doctor-after")
    assert "No faults" in report, report
    assert_unchanged(before)
    say({name: value for name, value in before.items() if not isinstance(value, set)})


def second_start() -> None:
    plugin, before = utils.plugins[PLUGIN], qgis_itself()
    demo()
    assert_unchanged(before)
    plugin.show_installer()
    dialog, earlier = plugin.installer, plugin.store.current()
    dialog.install(OUT)  # which holds no wheels
    wait(lambda: dialog.task is None)
    dialog.details.setCollapsed(False)
    picture(dialog, "8-failed")
    dialog.details.setCollapsed(True)
    assert plugin.store.current() == earlier
    press(dialog, dialog.install_button)
    picture(dialog, "9-repaired")
    assert plugin.store.current().folder != earlier.folder
    press(dialog, dialog.remove_button)
    picture(dialog, "10-removed")
    assert plugin.store.current() is None and utils.unloadPlugin(PLUGIN)


def main() -> None:
    status = 1
    try:
        OUT.mkdir(exist_ok=True)
        second_start() if PLUGIN in utils.plugins else first_start()
        say("All went well.")
        status = 0
    except Exception:  # noqa: BLE001 - QGIS would show it in a dialog, and wait
        say(traceback.format_exc())
    from qgis.core import QgsSettings

    QgsSettings().sync()
    os._exit(status)


QTimer.singleShot(0, main)
