"""64-bit digests of records, equal for those that differ only in how they were saved."""

from collections.abc import Iterable, Sequence

import numpy as np

from textnb.arrays import Floats, Keys
from textnb.features.tokenizer import Tokens, mix


def text_digests(tokens: Tokens) -> Keys:
    """Of each text's tokens, their order, and which of them touch."""
    firsts = tokens.bounds[:-1]
    places = np.arange(len(tokens.hashes)) - firsts.repeat(np.diff(tokens.bounds))
    places *= 2
    places[1:] += tokens.starts[1:] == tokens.ends[:-1]
    sums = np.zeros(len(places) + 1, np.uint64)
    np.cumsum(mix(tokens.hashes + places.view(np.uint64)), out=sums[1:])
    return np.diff(sums[tokens.bounds])


def number_digests(values: Floats) -> Keys:
    # Adding zero turns -0.0 into 0.0, and NaN has many bit patterns.
    return mix(np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64))


def category_digests(cells: Sequence[str]) -> Keys:
    from hashlib import blake2b

    digests = {
        cell: int.from_bytes(blake2b(cell.encode(errors="surrogatepass"), digest_size=8).digest())
        for cell in set(cells)
    }
    return np.fromiter(map(digests.__getitem__, cells), np.uint64, len(cells))


def combined(columns: Iterable[Keys]) -> Keys:
    first, *rest = columns
    for column in rest:
        first = mix(first + np.uint64(1)) ^ column
    return mix(first + np.uint64(1))
