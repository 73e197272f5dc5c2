"""The installer's tests use real pip on small wheels that they build. They need neither QGIS nor a network."""

import os
import sys
import zipfile

import pytest

from orf_engine.installation.store import Store


@pytest.fixture(autouse=True)
def apart(monkeypatch):
    """No pip settings or proxy of this computer's, and a path that the test may change."""
    for name in list(os.environ):
        if name.upper().startswith("PIP_") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in [name for name in sys.modules if name.startswith("orftest_")]:
        del sys.modules[name]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "Profil d'Éva" / "libraries")


def package_files(name, version, requires=(), code=""):
    record = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    files = {
        f"{name}/__init__.py": f"__version__ = {version!r}\n{code}",
        f"{record}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{record}/WHEEL": "Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    return files | {f"{record}/RECORD": "".join(f"{file},,\n" for file in [*files, f"{record}/RECORD"])}


@pytest.fixture
def wheels(tmp_path):
    (tmp_path / "my wheels é").mkdir()
    return tmp_path / "my wheels é"


@pytest.fixture
def wheel(wheels):
    """Add a wheel to the folder of wheels."""

    def wheel(name, version, requires=(), code=""):
        with zipfile.ZipFile(wheels / f"{name}-{version}-py3-none-any.whl", "w") as archive:
            for file, text in package_files(name, version, requires, code).items():
                archive.writestr(file, text)

    return wheel


@pytest.fixture
def host(tmp_path):
    """Give this Python a package, as QGIS gives it NumPy. Returns the folder."""

    def host(name, version):
        folder = tmp_path / f"host {name} {version}"
        for file, text in package_files(name, version).items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text)
        sys.path.insert(0, str(folder))
        return folder

    return host
