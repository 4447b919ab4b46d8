import csv
import math
from collections import Counter
from pathlib import Path

from scripts.make_purchases import purchases

CORPORA = Path(__file__).resolve().parents[1] / "corpora"


def rows(name):
    with (CORPORA / name).open(encoding="utf-8", newline="") as file:
        return [tuple(row) for row in csv.reader(file)][1:]


def test_weather_has_the_textbook_counts():
    counts = Counter(rows("weather.csv"))
    table = [(counts[day, "yes"], counts[day, "no"]) for day in ("Overcast", "Rainy", "Sunny")]
    assert table == [(5, 0), (2, 2), (3, 2)]


def test_the_documented_circle_holds_four_commuters():
    people = [((int(age), int(salary)), way) for age, salary, way in rows("commute.csv")]
    assert Counter(way for _, way in people) == {"walks": 10, "drives": 20}
    near = Counter(way for point, way in people if math.dist(point, (30, 40)) <= 5)
    assert near == {"walks": 3, "drives": 1}


def test_purchases_are_what_the_generator_makes():
    assert (CORPORA / "purchases.csv").read_text(encoding="utf-8") == purchases()
