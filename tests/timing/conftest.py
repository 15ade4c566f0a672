"""A project with a matrix of two cases, and a right function in old.py."""

import pytest


@pytest.fixture
def project(project):
    project.write("two.toml", '[[family]]\nname = "two"\nresize = ["6x5 -> 3x4", "8x8 -> 5x5"]\n')
    project.plant(when="False", name="old.py")
    return project
