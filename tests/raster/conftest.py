import shutil

import pytest

from tools.simulated_products import WRITERS, Scene


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    """A simulated product of each kind, each in a folder to itself. Tests must not change them."""
    top = tmp_path_factory.mktemp("products")
    return {kind: (top / kind, write(top / kind, Scene())) for kind, write in WRITERS.items()}


@pytest.fixture
def product(originals, tmp_path):
    """Copies a product to a folder of this test, and returns the folder and what was written."""

    def product(kind, name="download"):
        folder, written = originals[kind]
        copy = shutil.copytree(folder, tmp_path / name, dirs_exist_ok=True)
        return copy, written._replace(main=copy / written.main.relative_to(folder))

    return product
