from fractions import Fraction
from itertools import product

import pytest

from textnb.bayes_rule import parse_probability, solve
from textnb.errors import TextnbError


@pytest.mark.parametrize(
    ("numbers", "posterior", "last_line"),
    [
        (("1%", "50%", "20/50"), Fraction(1, 80), "= 0.0125 (1.25%)"),
        (("10/30", "3/10", "4/30"), Fraction(3, 4), "= 0.75 (75%)"),
        (("0.1", "0.1", "0.03"), Fraction(1, 3), "= 1/3 ≈ 0.333333 (33.3333%)"),
        (("0.1", "0.1", "0.01"), 1, "= 1 (100%)"),  # floats would make this 1.0000000000000002
        (("0", "1", "1"), 0, "= 0 (0%)"),
    ],
)
def test_worked_examples(numbers, posterior, last_line):
    solution = solve(*numbers)
    assert solution.posterior == posterior
    assert solution.working[-1].strip() == last_line


@pytest.mark.parametrize("text", ["0.4", ".4", "40%", " 40 % ", "20/50", "0.2 / 0.5", "4E-1"])
def test_ways_to_write_a_probability(text):
    assert parse_probability(text, "prior") == Fraction(2, 5)


@pytest.mark.parametrize("text", ["", "half", "nan", "40", "-0.1", "101%", "1/0", "1e-999999999"])
def test_what_is_no_probability_is_refused(text):
    with pytest.raises(TextnbError, match="--prior"):
        parse_probability(text, "prior")


def test_numbers_are_accepted_only_if_some_population_has_them():
    size = 6
    populations = {
        (both + only_a, both, both + only_b)
        for both, only_a, only_b in product(range(size + 1), repeat=3)
        if both + only_a + only_b <= size
    }
    for a, b in product(range(1, size + 1), range(size + 1)):
        for both in range(a + 1):
            numbers = f"{a}/{size}", f"{both}/{a}", f"{b}/{size}"
            if b and (a, both, b) in populations:
                assert solve(*numbers).posterior == Fraction(both, b)
            else:
                with pytest.raises(TextnbError, match="--evidence"):
                    solve(*numbers)
