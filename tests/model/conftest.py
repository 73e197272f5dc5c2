from tests.mapping.conftest import classify, image, model, read, site  # noqa: F401
