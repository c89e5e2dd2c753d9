import internals
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def each_instruction_set(request):
    if request.param not in internals.INSTRUCTION_SETS:
        pytest.skip(f"This CPU does not run {request.param}.")
    with internals.instruction_set(request.param):
        yield
