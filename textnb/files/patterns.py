"""INPUT arguments: PATH or LABEL=PATH, perhaps with wildcards.

Windows' shells leave wildcards alone, as all shells do after `LABEL=`.
"""

import glob
import os
from collections.abc import Iterable


def expanded(arguments: Iterable[str]) -> list[str]:
    """Each PATH or LABEL=PATH, or if it is a pattern and no file's own name, what it matches."""
    return [match for argument in arguments for match in _matches(argument) or [argument]]


def label_and_path(argument: str) -> tuple[str, str] | None:
    """The label ("" for none) and the path of an INPUT; None if it names nothing that exists."""
    existing = (pair for pair in _splits(argument) if pair[1] == "-" or os.path.lexists(pair[1]))
    return next(existing, None)


def _splits(argument: str) -> list[tuple[str, str]]:
    """The ways to take an INPUT as a label ("" for none) and a path, the likeliest first."""
    return [("", argument)] + [
        (argument[:at], os.path.expanduser(argument[at + 1 :]))  # noqa: PTH111
        for at, character in enumerate(argument)
        if character == "=" and at
    ]


def _matches(argument: str) -> list[str]:
    if ("*" not in argument and "?" not in argument) or label_and_path(argument):
        return []
    for label, path in _splits(argument):
        # Brackets are as in `[Gmail]`, not a set of characters.
        paths = sorted(glob.glob(path.replace("[", "[[]"), recursive=True))  # noqa: PTH207
        if "**" in path:  # which matches both a folder and what is in it
            paths = list(filter(os.path.isfile, paths))
        if paths:
            return [f"{label}={path}" if label else path for path in paths]
    return []
