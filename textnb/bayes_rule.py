"""Bayes' rule for given numbers, in exact arithmetic and with the working shown."""

import re
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction

from textnb.errors import TextnbError

# Bounded, because 1e-999999999 as an exact fraction would not fit in memory.
_NUMBER = r"([+-]?(?:\d{1,100}(?:\.\d{0,100})?|\.\d{1,100})(?:e[+-]?\d{1,2})?)"
_PROBABILITY = re.compile(rf"{_NUMBER}\s*(?:(%)|/\s*{_NUMBER})?", re.ASCII | re.IGNORECASE)
_SIGNIFICANT_DIGITS = 6
_READABLE_DENOMINATOR = 10_000


@dataclass(frozen=True, slots=True)
class Solution:
    posterior: Fraction
    working: list[str]


def solve(prior: str, likelihood: str, evidence: str) -> Solution:
    """Return P(A|B) from P(A), P(B|A) and P(B), each written like `0.4`, `40%` or `20/50`."""
    p_prior = parse_probability(prior, "prior")
    p_likelihood = parse_probability(likelihood, "likelihood")
    p_evidence = parse_probability(evidence, "evidence")
    joint = p_prior * p_likelihood
    _check_evidence(p_evidence, least=joint, most=joint + 1 - p_prior)
    posterior = joint / p_evidence
    working = [
        f"prior       P(A)   = {_given(prior, p_prior)}",
        f"likelihood  P(B|A) = {_given(likelihood, p_likelihood)}",
        f"evidence    P(B)   = {_given(evidence, p_evidence)}",
        "",
        "posterior   P(A|B) = P(B|A) × P(A) / P(B)",
        *(
            f"{'':19}{step}"
            for step in (
                f"= {_term(p_likelihood)} × {_term(p_prior)} / {_term(p_evidence)}",
                f"= {_term(joint)} / {_term(p_evidence)}",
                _answer(posterior),
            )
        ),
    ]
    return Solution(posterior, working)


def parse_probability(text: str, name: str) -> Fraction:
    """Read a decimal, a percentage or a fraction; `name` is its option, for errors."""
    match = _PROBABILITY.fullmatch(text.strip())
    if not match:
        raise TextnbError(f"--{name}: {text!r} is not a number; write it like 0.4, 40% or 20/50")
    numerator, percent, denominator = match.groups()
    divisor = Fraction(100 if percent else denominator or 1)
    if not divisor:
        raise TextnbError(f"--{name}: {text!r} divides by zero; write it like 20/50")
    probability = Fraction(numerator) / divisor
    if not 0 <= probability <= 1:
        raise TextnbError(
            f"--{name}: {text!r} is not a probability; give one from 0 to 1, or from 0% to 100%"
        )
    return probability


def _check_evidence(evidence: Fraction, least: Fraction, most: Fraction) -> None:
    """P(B) = P(B|A) P(A) + P(B|not A) P(not A), where P(B|not A) is anything from 0 to 1."""
    if not evidence:
        raise TextnbError("--evidence: what never happens cannot be observed; give more than 0")
    if evidence < least:
        raise TextnbError(
            f"--evidence: {_term(evidence)} is impossible, as the posterior would be over 1; "
            f"with this prior and likelihood it is at least {_term(least)}"
        )
    if evidence > most:
        raise TextnbError(
            f"--evidence: {_term(evidence)} is impossible, even if B always happens without A; "
            f"with this prior and likelihood it is at most {_term(most)}"
        )


def _rounded(number: Fraction) -> Decimal:
    context = Context(prec=_SIGNIFICANT_DIGITS)
    return context.divide(number.numerator, number.denominator).normalize()


def _decimal(number: Fraction) -> str:
    rounded = _rounded(number)
    return f"{rounded:f}" if rounded >= 1 else f"{rounded:g}"


def _equals(number: Fraction) -> str:
    return f"{'=' if _rounded(number) == number else '≈'} {_decimal(number)}"


def _term(number: Fraction) -> str:
    """A short decimal if that is exact, or else the fraction, so that no step is rounded."""
    return _decimal(number) if _rounded(number) == number else f"({number})"


def _given(text: str, number: Fraction) -> str:
    written = "".join(text.split())
    return f"{written} {_equals(number)}" if "/" in written or "%" in written else written


def _answer(posterior: Fraction) -> str:
    answer = f"{_equals(posterior)} ({_decimal(posterior * 100)}%)"
    if _rounded(posterior) != posterior and posterior.denominator <= _READABLE_DENOMINATOR:
        return f"= {posterior} {answer}"
    return answer
