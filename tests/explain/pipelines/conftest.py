from functools import cache

import pytest
from resizecheck.backends.worker.pipelines import tensor_in
from resizecheck.explain.pipelines.identification import identify_pipeline
from resizecheck.explain.pipelines.study import Study


def _study(function):
    return Study("pipeline", lambda image: tensor_in(function(image.copy())))


@cache
def _identified(function):
    return identify_pipeline(_study(function))


@pytest.fixture
def study():
    """It makes a study of a function that is called in this process."""
    return _study


@pytest.fixture
def identified():
    """It identifies a function in this process, once for all tests."""
    return _identified
