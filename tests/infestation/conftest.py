from tests.assessment.conftest import site, thin_strips  # noqa: F401
