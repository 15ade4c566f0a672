"""What the tests of `bench` share. Planted slowdowns are far larger than any noise."""

OPTIONS = ("--like", "pillow.nearest", "--matrix", "two.toml")
SLEEP = "time.sleep(0.002)"
SMALL, LARGE = "two/uint8-HWC-6x5-to-3x4-c3-noise", "two/uint8-HWC-8x8-to-5x5-c3-noise"


def timing(project):
    return project.results()["timing"]


def named(project):
    return [each for each in timing(project)["measurements"] if each["role"] == "subject"]
