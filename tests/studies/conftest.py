from tests.classifiers.conftest import blobs  # noqa: F401
