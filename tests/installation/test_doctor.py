import os
import subprocess
import sys
from pathlib import Path

import pytest

import orf_engine
from orf_engine.cli import main
from orf_engine.installation import doctor, libraries


def test_a_sound_installation_has_no_faults(capsys):
    pytest.importorskip("pyogrio")
    status = main(["doctor"])
    report = capsys.readouterr().out
    assert status == 0, report
    assert all(subject in report for subject in ("numba", "JP2OpenJPEG", "Cache", "mapped rightly", "No faults"))


def test_the_doctor_works_without_any_library():
    environment = os.environ | {"PYTHONPATH": str(Path(orf_engine.__file__).parents[1])}
    done = subprocess.run(
        [sys.executable, "-S", "-m", "orf_engine.cli", "doctor"], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert all(f"FAULT {library.name:<20}is not installed" in done.stdout for library in libraries.LIBRARIES.values())


def test_a_second_numpy_and_a_missing_driver_are_faults_with_remedies(host, monkeypatch):
    pytest.importorskip("numpy")
    folder = host("numpy", "99.0")
    monkeypatch.setitem(doctor.DRIVERS, "Absent", ("nothing", "libgdal-absent"))
    monkeypatch.setitem(sys.modules, "numba", None)
    faults = {finding.subject: finding for finding in doctor.findings(in_qgis=True) if finding.remedy}
    assert set(faults) == {"numba", "A second NumPy", "Absent driver"}
    assert faults["A second NumPy"].state.startswith(str(folder.resolve()))
    assert "Install libraries" in faults["numba"].remedy


def test_conda_and_apt_get_their_command_and_nobody_is_told_to_run_pip(tmp_path):
    assert libraries.system_command(["sklearn"], prefix=str(tmp_path)) == ""
    (tmp_path / "conda-meta").mkdir()
    assert libraries.system_command(["sklearn"], prefix=str(tmp_path)).endswith("conda-forge scikit-learn")
    if sys.platform == "linux" and Path("/etc/debian_version").exists():
        assert libraries.system_command(["sklearn"], prefix="/usr") == "sudo apt install python3-sklearn"
    assert "pip" not in libraries.advice({"numba": libraries.ABSENT, "rasterio": "is installed but does not load"})
