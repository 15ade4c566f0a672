import pytest
from resizecheck.reference import instruction_set, instruction_sets
from resizecheck.reference.engine.dispatch import use_instruction_set


@pytest.fixture(scope="module", params=instruction_sets())
def isa(request):
    """Run a module's tests on each instruction set that this machine has."""
    before = instruction_set()
    use_instruction_set(request.param)
    yield request.param
    use_instruction_set(before)
