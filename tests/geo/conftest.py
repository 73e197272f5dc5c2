from tests.assessment.conftest import site  # noqa: F401
