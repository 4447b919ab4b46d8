"""Generate corpora/purchases.csv: made-up customers, who buy more when older or better paid."""

import math
import random
from pathlib import Path

TARGET = Path(__file__).resolve().parents[1] / "corpora" / "purchases.csv"
CUSTOMERS = 400
SEED = 0


def customer(generator: random.Random) -> str:
    age = round(generator.triangular(18, 62, 35))
    salary = 1000 * round(generator.triangular(15, 155, 50))
    # Either one is reason enough to buy, which bends the boundary between the classes.
    log_odds = max((age - 45) / 2, (salary - 105_000) / 6000)
    purchased = generator.random() < 1 / (1 + math.exp(-log_odds))
    return f"{age},{salary},{purchased:d}\n"


def purchases() -> str:
    generator = random.Random(SEED)
    rows = (customer(generator) for _ in range(CUSTOMERS))
    return "Age,EstimatedSalary,Purchased\n" + "".join(rows)


if __name__ == "__main__":
    TARGET.write_text(purchases(), encoding="utf-8", newline="\n")
