"""Draws the pictures of concepts.md from resizecheck's own results, when it is run with no arguments."""

from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from resizecheck import Spec, assert_resized, oracle, resize
from resizecheck.backends import catalog
from resizecheck.conformance.judge.bounds import whole_bound
from resizecheck.conformance.judge.sample import ResizeSample
from resizecheck.conformance.judge.strips import Strip
from resizecheck.conformance.judge.tolerance.variants import variants_for
from resizecheck.reference import axis_maps, build_taps, resolve

IMAGES = Path(__file__).parents[1] / "images"
INK, GREY, PALE, BLUE, ORANGE = "#1f2328", "#6e7781", "#e6e9ed", "#0b62c4", "#c2500a"
STYLE = {
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
    # Without a fixed salt, the ids in each file change on every run.
    "svg.hashsalt": "resizecheck",
}

# The worked example: the second value of the row 0 255, enlarged to a width of 4.
LIKE, ROW, WIDTH, COLUMN = "pillow.bilinear", (0, 255), 4, 1


class Band(NamedTuple):
    """One output value's exact result, its bound, and the bytes that pass in its place."""

    exact: float
    bound: float
    passing: list[int]


def coordinates(spec, n, m):
    (axis,) = axis_maps(spec, (n,), (m,))
    return (axis.slope * np.arange(m) + axis.offset) / axis.denominator


def band(height):
    """Return the worked example's band, when its one row is also resized to this height."""
    source, size, meaning = np.uint8([ROW]), (height, WIDTH), catalog.find_meaning(LIKE, Path())
    output = resize(source, size, spec=LIKE)
    geometry = resolve(source.shape, source.dtype, size, None, meaning.spec, "HW", None)
    sample = ResizeSample(source, output, meaning.spec, geometry.layout, geometry.maps)
    strip = Strip(sample, sample.exact_taps())
    variants = variants_for(sample, catalog.allowed_by_likeness(meaning)["uint8"])
    bound = max(whole_bound(strip, variant)[0, COLUMN] + variant.rounding for variant in variants)

    def passes(value):
        changed = output.copy()
        changed[0, COLUMN] = value
        try:
            assert_resized(source, changed, like=LIKE, size=size)
        except AssertionError:
            return False
        return True

    exact = float(oracle(source, size, spec=LIKE)[0, COLUMN])
    return Band(exact, float(bound), [value for value in near(exact) if passes(value)])


def near(exact):
    return range(int(exact) - 1, int(exact) + 3)


def draw_pixels(axes, n, bottom, height):
    """Draw source pixels 0 to n − 1 as a row of cells."""
    axes.bar(range(n), height, width=1, bottom=bottom, color=PALE, edgecolor="white", linewidth=2)


def draw_mappings(n=4, m=6):
    figure = Figure(figsize=(7, 2.5), layout="constrained")
    axes = figure.subplots()
    names = ("half_pixel", "align_corners", "asymmetric")
    for row, name in enumerate(names):
        draw_pixels(axes, n, row - 0.4, 0.8)
        places = coordinates(Spec(coords=name), n, m)
        axes.scatter(places, np.full(m, row), s=230, color=BLUE, zorder=3)
        for index, place in enumerate(places):
            axes.text(place, row, index, color="white", ha="center", va="center_baseline")
    axes.set_yticks(range(len(names)), names)
    axes.set_xticks(range(n))
    axes.set(xlabel="source coordinate", title=f"{n} source pixels (grey) become {m} outputs (blue)")
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(left=False)
    return figure


def draw_edges(source=(80, 160, 240, 120, 200), margin=3):
    """A window that passes both ends, at a ratio of 1, returns the values that each rule supplies."""
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    n, panels = len(source), figure.subplots(2, 3, sharex=True, sharey=True).ravel()
    places = np.arange(-margin, n + margin)
    is_inside = (places >= 0) & (places < n)
    rules = ("clamp", "mirror", "symmetric", "wrap", "zero", "renormalize")
    for axes, rule in zip(panels, rules, strict=True):
        axes.bar(range(n), source, color=GREY)
        if rule == "renormalize":
            for middle in (places[:margin].mean(), places[-margin:].mean()):
                axes.text(middle, 20, "not\nread", color=BLUE, ha="center")
        else:
            window, spec = (-margin, n + margin), Spec(edge=rule)
            values = oracle(np.float64(source), len(places), spec=spec, layout="W", window=window)
            axes.bar(places[~is_inside], values[~is_inside], color=BLUE, edgecolor=BLUE, linewidth=1.5)
        axes.set(title=rule, xticks=(0, n - 1), yticks=())
        axes.spines["left"].set_visible(False)
    figure.suptitle("A row of five pixels (grey), and what a tap reads beyond its ends (blue)", fontsize=10)
    return figure


def draw_antialiasing(n=20, m=5, output=2, stripes=400):
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    grid = figure.subplot_mosaic("ab;ss;cd", height_ratios=(3, 1, 1))
    sweep = 0.5 + 0.5 * np.cos(np.pi * np.arange(stripes) ** 2 / (3.4 * stripes))

    def show(axes, row, title):
        axes.imshow(row[None], cmap="gray", vmin=0, vmax=1, aspect="auto", interpolation="none")
        axes.set(title=title, xticks=(), yticks=())

    show(grid["s"], sweep, f"A source of {stripes} pixels, whose stripes get finer")
    for top, bottom, antialias in (("a", "c", False), ("b", "d", True)):
        spec, word = Spec(antialias=antialias), "on" if antialias else "off"
        taps = build_taps(spec, *axis_maps(spec, (n,), (m,)))
        weights = taps.weights[output]
        grid[top].bar(taps.first[output] + np.arange(len(weights)), weights, color=BLUE)
        grid[top].set(xlim=(4, 15), ylim=(0, 0.55), xticks=range(5, 15), xlabel="source pixel")
        grid[top].set(title=f"Antialiasing {word}: {np.count_nonzero(weights)} taps", ylabel="weight")
        shrunk = oracle(sweep, stripes * m // n, spec=spec, layout="W")
        show(grid[bottom], shrunk, f"Shrunk by {n // m}, with antialiasing {word}")
    return figure


def draw_tie(n=6, m=5):
    figure = Figure(figsize=(7, 2.4), layout="constrained")
    axes = figure.subplots()
    draw_pixels(axes, n, 0.8, 0.4)
    for pixel in range(n):
        axes.text(pixel, 1, pixel, ha="center", va="center")
    specs = [
        Spec(kernel="nearest", nearest_rounding=rule) for rule in ("round_prefer_floor", "round_prefer_ceil")
    ]
    picks = zip(*(resize(np.arange(n), m, spec=spec, layout="W") for spec in specs), strict=True)
    for index, (place, picked) in enumerate(zip(coordinates(specs[0], n, m), picks, strict=True)):
        colour = BLUE if len(set(picked)) == 1 else ORANGE
        axes.scatter(place, 0, s=230, color=colour, zorder=3)
        axes.text(place, 0, index, color="white", ha="center", va="center_baseline")
        axes.text(place, -0.36, f"at {place:g}", color=colour, ha="center")
        for pixel in sorted(set(picked)):
            arrow = {"arrowstyle": "->", "color": colour}
            axes.annotate("", (pixel, 0.8), (place, 0), arrowprops=arrow, zorder=2)
    axes.set_yticks((0, 1), ("output", "source"))
    axes.set(xticks=(), ylim=(-0.45, 1.25), title=f"Nearest, from {n} pixels to {m}")
    axes.spines[:].set_visible(False)
    axes.tick_params(left=False)
    return figure


def draw_band():
    figure = Figure(figsize=(7, 2.5), layout="constrained")
    axes = figure.subplots()
    rows = {"only the width\nchanges": band(1), "both axes\nchange": band(2)}
    for row, (exact, bound, passing) in enumerate(rows.values()):
        axes.barh(row, 2 * bound, 0.62, exact - bound, color="#cfe3fa")
        axes.plot((exact, exact), (row - 0.31, row + 0.31), color=INK)
        axes.text(exact, row - 0.36, f"{exact:g} ± {bound:.3f}", ha="center")
        for value in near(exact):
            marker, colour, word = ("o", BLUE, "passes") if value in passing else ("X", ORANGE, "fails")
            axes.scatter(value, row - 0.08, s=70, marker=marker, color=colour, zorder=3)
            axes.text(value, row + 0.22, word, color=colour, ha="center")
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xticks=near(exact), xlabel="the byte that the function returns", ylim=(1.45, -0.6))
    axes.margins(x=0.08)
    axes.spines["left"].set_visible(False)
    axes.tick_params(left=False)
    return figure


DRAWINGS = {
    "mappings": draw_mappings,
    "edges": draw_edges,
    "antialiasing": draw_antialiasing,
    "tie": draw_tie,
    "band": draw_band,
}


def draw_all(folder):
    """Each has a white ground of its own, so it reads the same on a light page and a dark one."""
    with matplotlib.rc_context(STYLE):
        for name, draw in DRAWINGS.items():
            figure = draw()
            figure.get_layout_engine().set(w_pad=0.1, h_pad=0.06)
            figure.savefig(folder / f"{name}.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw_all(IMAGES)
