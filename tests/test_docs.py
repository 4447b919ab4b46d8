import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import textnb

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("textnb/pretrained/*.md")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_library_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    assert (tmp_path / "reviews.tnb").exists()


@pytest.mark.parametrize("name", ["README.md", "docs/reviews.md"])
def test_the_commands_run(name, tmp_path):
    shutil.copytree(ROOT / "corpora", tmp_path / "corpora")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / name).read_text(encoding="utf-8"), re.S)
    commands = [line for line in "".join(blocks).splitlines() if line.startswith("textnb ")]
    assert commands
    for command in commands:
        arguments = [sys.executable, "-m", *shlex.split(command)]
        result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert result.returncode == 0, (command, result.stderr)


def test_the_readme_shows_real_output():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for record in textnb.load("sentiment").classify(ROOT / "corpora" / "reviews"):
        name, odds = Path(record["source"]).name, f"{record['log_odds']:.2f}"
        assert re.search(rf"{name} +{record['prediction']} .* {odds} ", readme)
