import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from tests.chart_samples import SAMPLES, forest, history, matrix, scatter
from workbench.report.charts import Axis, Bars, Chart, Guide, HeatMap, Histogram, Line, Points
from workbench.report.drawing.labels import spread
from workbench.report.drawing.layout import draw
from workbench.report.drawing.marks import course
from workbench.report.drawing.pointing import spot_at
from workbench.report.drawing.shapes import Box, Dots, Raster, Text
from workbench.report.drawing.style import Style
from workbench.report.drawing.ticks import ticks
from workbench.report.palette import LIGHT

STYLE = Style(LIGHT, 13, lambda text: sum(1 if c > "\u2e7f" else 0.55 for c in text))
CARD = Box(0, 0, 520, 260)


def texts(drawing):
    return [shape for shape in (*drawing.inside, *drawing.over) if isinstance(shape, Text)]


def corners(text):
    width = STYLE.width(text.text, text.size)
    left = -width * {"left": 0, "center": 0.5, "right": 1}[text.align]
    half, turn = text.size * 0.45, math.radians(text.angle)
    box = np.array([(left, -half), (left + width, -half), (left + width, half), (left, half)])
    turned = box @ [[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]]
    return turned + np.array([text.x, text.y])


def overlap(a, b):
    sides = [a[1] - a[0], a[3] - a[0], b[1] - b[0], b[3] - b[0]]
    return all((a @ s).max() > (b @ s).min() and (b @ s).max() > (a @ s).min() for s in sides)


@pytest.mark.parametrize("page", [CARD, Box(0, 0, 330, 200), Box(0, 0, 1000, 620)])
@pytest.mark.parametrize("name", SAMPLES)
def test_no_label_is_clipped_or_covers_another(name, page):
    boxes = [(text.text, corners(text)) for text in texts(draw(SAMPLES[name](), page, STYLE))]
    assert len(boxes) > 3
    assert [text for text, box in boxes if not page.grown(2).holding(*box.T).all()] == []
    assert [(a, b) for (a, one), (b, two) in combinations(boxes, 2) if overlap(one, two)] == []


def test_nineteen_lines_are_all_named_in_a_card():
    chart = history()
    shown = {text.text for text in texts(draw(chart, CARD, STYLE))}
    assert {line.name for line in chart.layers[1:]} <= shown


def test_rows_that_do_not_fit_scroll_and_keep_their_names():
    drawing = draw(forest(), CARD, STYLE)
    assert 8 < len(drawing.y.shown) < 40
    assert len([t for t in texts(drawing) if t.align == "right"]) == len(drawing.y.shown)


def test_many_points_become_a_density_in_which_one_outlier_shows():
    chart = scatter(50_000)
    points = replace(chart.layers[0], marked=None)
    points.x[0], points.y[0] = 200, -100
    drawing = draw(replace(chart, layers=(points,)), CARD, STYLE)
    [raster] = drawing.inside
    rows, columns, _ = raster.pixels.shape
    assert raster.pixels[rows * 3 // 4 :, columns * 3 // 4 :, 3].max() > 60
    closer = draw(replace(chart, layers=(points,)), CARD, STYLE, ((40, 41), (40, 41)))
    assert [type(shape) for shape in closer.inside] == [Dots]
    spot = spot_at(drawing, drawing.x.place(200), drawing.y.place(-100))
    assert spot.mark.place == 0
    assert all(isinstance(side, float) for side in spot.box)


def test_a_long_line_is_thinned_but_keeps_its_peaks_and_gaps():
    y = np.random.default_rng(0).random(100_000)
    y[500], y[60_000] = np.nan, 9
    chart = Chart("", Axis(), Axis(), (Line(np.arange(len(y), dtype=float), y),))
    drawing = draw(chart, CARD, STYLE)
    [stroke] = drawing.inside
    assert len(stroke.y) < 4000
    assert np.nanmin(stroke.y) == pytest.approx(drawing.y.place(9), abs=1e-3)
    assert np.isnan(stroke.y).sum() == 1


@pytest.mark.parametrize("shading", ["sequential", "diverging"])
def test_limits_keep_a_small_value_pale(shading):
    def darkest(limits):
        layer = HeatMap(np.array([[0, 0.19], [0.1, 0]]), shading, form="score", limits=limits)
        shapes = draw(replace(matrix(2), layers=(layer,)), CARD, STYLE).inside
        return min(int(shape.fill[1:3], 16) for shape in shapes if hasattr(shape, "fill"))

    assert darkest(None) < 40
    assert darkest((0, 1)) > 180


def test_a_lone_error_among_a_thousand_classes_stays_visible():
    values = np.eye(1000) * 50
    values[3, 997] = 1
    chart = replace(matrix(1000), layers=(HeatMap(values, "errors"),))
    [raster] = [shape for shape in draw(chart, CARD, STYLE).inside if isinstance(shape, Raster)]
    red, _, blue, _ = raster.pixels[0, -1].astype(int)
    assert red > blue + 100


@pytest.mark.parametrize(
    ("axis", "span", "most", "expected"),
    [
        (Axis(), (-0.32, 0.3), 4, ["−0.2", "0", "0.2"]),
        (Axis(form="percent"), (0, 1), 5, ["0%", "25%", "50%", "75%", "100%"]),
        (Axis(form="count"), (0, 2.1), 9, ["0", "1", "2"]),
        (Axis(form="count"), (0, 1.6e6), 4, ["0", "500k", "1M", "1.5M"]),
        (Axis(scale="log"), (-2.1, 1.2), 5, ["0.01", "0.1", "1", "10"]),
        (Axis(scale="log"), (-8.5, -5.5), 3, ["10⁻⁸", "10⁻⁷", "10⁻⁶"]),
        (Axis(scale="log", form="minutes"), (-3, 6), 4, ["1 s", "1 min", "1 h", "64 h"]),
        (Axis(scale="log", form="minutes"), (-0.1, 2), 5, ["1 min", "4 min", "15 min", "1 h"]),
        (Axis(scale="date"), (2011.5, 2025.2), 4, ["2015", "2020", "2025"]),
        (Axis(scale="date"), (2023.9, 2025.1), 3, ["Jan 2024", "Jul 2024", "Jan 2025"]),
    ],
)
def test_ticks_are_round_and_plainly_written(axis, span, most, expected):
    assert [text for _, text in ticks(axis, span, most)] == expected


def test_spread_moves_labels_no_further_than_needed():
    assert spread(np.array([0.0, 50, 50, 99]), 10, 0, 100).tolist() == [0, 45, 55, 99]
    assert spread(np.array([98.0, 99, 100]), 10, 0, 100).tolist() == [80, 90, 100]


def test_elision_keeps_both_ends():
    text = STYLE.elided("meta-llama/Llama-3.1-70B-Instruct-seed2", 150, 13)
    assert text.startswith("meta-llama")
    assert text.endswith("seed2")
    assert STYLE.width(text, 13) <= 150


AWKWARD = [[], [np.nan], [0.0], [5.0, 5.0], [np.inf, -np.inf, 1.0], [1e-300, 1e300], [-3.0, 0.0]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", ["linear", "log", "date"])
@pytest.mark.parametrize("values", AWKWARD, ids=str)
def test_any_numbers_can_be_drawn_and_pointed_at(values, scale):
    v, axis = np.array(values), Axis("a", scale)
    named = Axis(categories=tuple("abc"[: len(v)]))
    charts = [
        Chart("", axis, axis, (Line(v, v, "n", band=(v, v), labelled=True), Guide("x", 0, "g"))),
        Chart("", axis, axis, (Points(v, v, x_bounds=(v, v), labels=named.categories),)),
        Chart("", named, axis, (Bars(v, bounds=(v, v)),)),
        Chart("", axis, named, (Points(v, np.arange(len(v), dtype=float)),)),
        Chart("", axis, axis, (Histogram(np.arange(len(v) + 1.0), v),)),
        Chart("", named, named, (HeatMap(np.tile(v, (len(v), 1)), totals=(v, v)),)),
    ]
    for chart in charts:
        for page in (CARD, Box(0, 0, 5, 5)):
            drawing = draw(chart, page, STYLE)
            assert np.isfinite(drawing.frame).all()
            spot_at(drawing, *drawing.frame.centre)


def test_a_zoomed_line_keeps_the_corners_in_view_and_few_others():
    x = np.arange(100_000.0)
    line = Line(x, np.random.default_rng(0).random(len(x)))
    drawing = draw(Chart("", Axis(), Axis(), (line,)), CARD, STYLE, ((500, 600), (0, 1)))
    across, _ = course(drawing, line, line.y)
    assert len(across) < 200
    assert set(drawing.x.places(x[500:601])) <= set(across)
