"""Results as Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import distributions
from pathlib import Path

from textnb.parallel import thread_count

_PACKAGES = ("textnb", "numpy", "scipy", "scikit-learn", "fasttext-community")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows are printed as they come, so a generator shows its progress."""
    print(f"\n### {title}\n")
    _print_row(header)
    _print_row(["---"] * len(header))
    for row in rows:
        _print_row(row)


def percent(share: float) -> str:
    return f"{100 * share:.2f}"


def hardware() -> str:
    details = Path("/proc/cpuinfo")
    named = details.exists() and re.search(r"model name\s*: (.+)", details.read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    installed = {package.name.replace("_", "-"): package.version for package in distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in _PACKAGES if name in installed)
    return (
        f"{named[1] if named else platform.machine()}, {thread_count()} threads, {memory:.0f} GB; "
        f"{platform.system()}, Python {platform.python_version()}, {versions}."
    )


def _print_row(cells: Sequence[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
