"""The commands in the tutorial and the page on tables print what those pages show."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def steps(page):
    for block in re.findall(r"```console\n(.*?)```", page, re.S):
        for step in re.split(r"^\$ textnb ", block, flags=re.M)[1:]:
            command, _, shown = step.partition("\n")
            yield shlex.split(command), shown


def pattern(shown):
    """`...` is any lines where it stands alone, and otherwise any part of its line."""
    return "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    )


@pytest.mark.parametrize("name", ["tutorial.md", "tables.md"])
def test_commands_print_what_the_page_shows(cli, name):
    shutil.copytree(ROOT / "corpora", "corpora")
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert len(list(steps(page))) == page.count("$ ") > 0
    for arguments, shown in steps(page):
        printed = cli("", *arguments).out
        assert re.fullmatch(pattern(shown), printed), f"{shlex.join(arguments)}\n{printed}"
    for written in re.findall(r"(?:-o|--report) (\w+\.\w+)", page):
        assert Path(written).stat().st_size
