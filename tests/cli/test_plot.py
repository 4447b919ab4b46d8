import random
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from matplotlib.contour import ContourSet
from PIL import Image
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

from textnb.report import plot as regions

PURCHASES = Path(__file__).parents[2] / "corpora" / "purchases.csv"
HEADER = ("label", "x", "y")


def clouds(labels, count=60):
    chance = random.Random(0)
    places = (n % len(labels) for n in range(count))
    return [(labels[n], chance.gauss(n * 3, 1), chance.gauss(n, 1)) for n in places]


def texts(path="p.svg"):
    return [found.text for found in ElementTree.parse(path).findall(".//{*}text")]


def dots(axes):
    found = [c.get_offsets() for c in axes.collections if isinstance(c, PathCollection)]
    return sorted(map(tuple, np.concatenate(found).tolist()))


@pytest.fixture
def figures(monkeypatch):
    """The figures that commands draw."""
    drawn, figure = [], regions.figure
    monkeypatch.setattr(regions, "figure", lambda *given: drawn.append(figure(*given)) or drawn[-1])
    return drawn


def test_points_and_regions_are_those_of_scikit_learn(cli, figures):
    cli("plot --label Purchased --method plain --test-size 0.25 --seed 3 -o p.png", str(PURCHASES))
    halves = train_test_split(pd.read_csv(PURCHASES).to_numpy(), test_size=0.25, random_state=3)
    reference = GaussianNB(var_smoothing=0).fit(halves[0][:, :2], halves[0][:, 2])
    for axes, half in zip(figures[0].axes, halves, strict=True):
        points, truth = half[:, :2], half[:, 2]
        assert dots(axes) == sorted(map(tuple, points.tolist()))
        assert f"{(reference.predict(points) == truth).sum()} of {len(half)} " in axes.get_title()
        areas = [c for c in axes.collections if isinstance(c, ContourSet) and c.filled]
        assert len(areas) == 2
        for label, area in enumerate(areas):
            is_inside = area.get_paths()[0].contains_points(points)
            assert (is_inside == (reference.predict(points) == label)).all()
    with Image.open("p.png") as image:
        assert image.width > 2 * image.height


def test_the_purchases_example(cli, shared):
    options = "--label Purchased --columns Age,EstimatedSalary --test-size 0.25 --seed 0"
    path = shared / "corpora" / "tables" / "Social_Network_Ads.csv"
    cli(f"plot {options} --method plain -o p.svg", str(path))
    wanted = {"Age", "EstimatedSalary", "40", "100000", "Test set: 90 of 100 right (90.0%)"}
    assert wanted <= set(texts())


@pytest.mark.parametrize("options", ["", "--method plain", "--radius 2 --alpha 0"])
def test_a_saved_model_gives_the_picture_of_its_training(cli, table, options):
    table("t.csv", clouds("abc"), HEADER)
    cli(f"train t.csv -o m.tnb {options}")
    cli("plot t.csv -m m.tnb -o saved.svg")
    cli(f"plot t.csv -o trained.svg {options}")
    assert Path("saved.svg").read_text() == Path("trained.svg").read_text()


def test_columns_choose_the_axes(cli, table, figures):
    rows = table("t.csv", clouds("ab"), HEADER)
    cli("plot t.csv --columns Y,x -o p.png")
    [axes] = figures[0].axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("y", "x")
    assert dots(axes) == sorted((y, x) for _, x, y in rows)


def test_labels_stay_text(cli, table):
    labels = ["$5 to $10", r"$\nope{$", "_hidden", "<script>&", "好", "bell\a"]
    table("t.csv", clouds(labels), ("label", "$x^2$", "y"))
    cli("plot t.csv -o p.svg")
    assert {*labels[:-1], "bell\ufffd", "$x^2$"} <= set(texts())
    assert "Warning" not in cli("plot t.csv -o p.png").err


def test_blank_cells_and_a_constant_column(cli, table, figures):
    rows = [(label, x, 5) for label, x, _ in clouds("ab")]
    table("t.csv", [*rows, ("a", "", 5)], HEADER)
    assert "blank x or y: 1 row" in cli("plot t.csv --columns x,y --type y=number -o p.png").err
    low, high = figures[0].axes[0].get_ylim()
    assert low < 5 < high


def test_a_large_table_is_sampled_but_keeps_its_rare_labels(cli, table, figures):
    table("t.csv", [*clouds("ab", 20_000), ("rare", 9.5, 9.5)], HEADER)
    cli("plot t.csv -o p.svg")
    assert len(dots(figures[0].axes[0])) < 3100
    assert (9.5, 9.5) in dots(figures[0].axes[0])
    assert "in a random sample of its 20,001 rows" in texts()


@pytest.mark.parametrize(
    ("arguments", "status", "problem"),
    [
        ("wide.csv", 1, "--columns x,y"),
        ("wide.csv --columns x,colour", 1, "colour (category)"),
        ("train.csv", 1, "text (text)"),
        ("t.csv -m m.tnb", 1, "m.tnb: a plot needs"),
        ("many.csv", 1, "there are 30"),
        ("t.csv -m m.tnb --alpha 0", 2, "--alpha"),
        ("t.csv --test-size 1", 2, "--test-size"),
        ("t.csv --seed 1", 2, "--test-size"),
        ("t.csv -o p.jpg", 2, ".png or .svg"),
        ("t.csv -o absent/p.png", 1, "create its folder"),
    ],
)
def test_what_cannot_be_drawn_leaves_the_old_picture(cli, table, model, arguments, status, problem):
    rows = table("t.csv", clouds("ab"), HEADER)
    table("wide.csv", [(*row, "rgb"[n % 3]) for n, row in enumerate(rows)], (*HEADER, "colour"))
    table("many.csv", clouds([f"c{n}" for n in range(30)], 120), HEADER)
    Path("p.png").write_text("old")
    assert problem in cli(f"plot -o p.png {arguments}", status=status).err
    assert Path("p.png").read_text() == "old"


def test_as_many_labels_as_a_legend_holds(cli, table):
    rows = [(f"label{n % 24}", n % 24 + n / 500, n % 7) for n in range(120)]
    table("many.csv", rows, ["label", "x", "y"])
    cli("plot many.csv --method plain -o many.svg")
    assert "label23" in Path("many.svg").read_text()
