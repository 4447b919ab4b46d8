import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.mail_examples import WORDS, mail, many, read_mbox, write_export, write_mbox
from textnb import filtering
from textnb.mail.parsing import LARGE_BYTES

HAM, SPAM = mail("ham", 100), mail("spam", 100, words=WORDS["spam"])
MANUAL = Path(__file__).parents[2] / "docs" / "mail.md"


@pytest.fixture
def trained(cli):
    write_export("export", many("ham", 60), many("spam", 60))
    write_mbox("new.mbox", [HAM, SPAM])
    return cli("train export -o mail.tnb")


def test_two_commands_sort_an_export(cli, trained):
    assert "60 test messages can confirm is 4.87%" in trained.out
    assert "Sorted 2 messages" in cli("filter new.mbox -m mail.tnb -o sorted/").err
    assert read_mbox("sorted/spam.mbox") == [SPAM]
    cli("filter new.mbox -m mail.tnb -o sorted/", status=1)
    cli("filter new.mbox -m mail.tnb -o sorted/ --overwrite")
    cli("filter new.mbox -m mail.tnb", status=2)


def test_the_rate_can_be_changed_for_one_run_or_for_good(cli, trained):
    def verdict(*options):
        return cli("classify new.mbox -m mail.tnb", *options).rows[1]["verdict"]

    assert (verdict(), verdict("--max-false-positive-rate", "1e-99")) == ("spam", "unsure")
    cli("learn export -m mail.tnb --max-false-positive-rate 1e-99")
    assert verdict() == "unsure"


def test_without_a_model_it_says_that_ones_own_is_better(cli):
    write_mbox("new.mbox", [HAM])
    assert "your own mail is far better" in cli("filter new.mbox -o sorted").err


def test_a_message_passes_through(spawn, trained):
    process = spawn("filter -m mail.tnb")
    out, err = process.communicate(SPAM)
    header, _, rest = out.partition(b"\n")
    assert (process.returncode, header[:15], rest, err) == (0, b"X-Textnb: spam,", SPAM, b"")


@pytest.mark.parametrize(
    "options",
    [
        "-m missing.tnb",
        "-m new.mbox",
        "-m sentiment",
        "-m",
        "--no-such-option value",
        "-m my mail.tnb.copy",
        "--max-false-positive-rate 2",
        "--max-false-positive-rate x",
    ],
)
def test_any_failure_in_a_pipe_asks_for_a_retry(cli, trained, monkeypatch, options):
    with Path("new.mbox").open() as message:
        monkeypatch.setattr(sys, "stdin", message)
        cli(f"filter {options}", status=75)


def test_so_does_an_option_before_the_command(cli):
    cli("-m mail.tnb filter", status=75)


def test_so_does_a_fault_of_its_own(cli, trained, monkeypatch):
    monkeypatch.setattr(filtering, "mark_message", None)
    with Path("new.mbox").open() as message:
        monkeypatch.setattr(sys, "stdin", message)
        cli("filter -m mail.tnb", status=75)


def test_so_do_no_input_and_a_closed_output(spawn, trained):
    empty, unread = spawn("filter -m mail.tnb"), spawn("filter -m mail.tnb")
    unread.stdout.close()
    unread.stdin.write(SPAM)
    unread.stdin.close()
    assert (empty.communicate(b"")[0], empty.wait(), unread.wait()) == (b"", 75, 75)


@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
def test_the_manuals_recipe_delivers_and_defers(trained, tmp_path, agent):
    if not shutil.which(agent):
        pytest.skip(f"{agent} is not installed")
    recipe = re.search(rf"```\n(# ~/\.\w+, for {agent}\n.*?)```", MANUAL.read_text(), re.S)[1]
    for old, new in {
        "$HOME/.local/bin/textnb": f"{sys.executable} -m textnb",
        "$HOME": tmp_path,
    }.items():
        recipe = recipe.replace(old, str(new))
    rules = tmp_path / "rules"
    rules.write_text(f'DEFAULT="{tmp_path}/Mail/inbox"\nORGMAIL="{tmp_path}/Mail/inbox"\n{recipe}')
    rules.chmod(0o600)
    Path("Mail").mkdir()

    def deliver(message):
        command = ["procmail", "-m", rules] if agent == "procmail" else [agent, rules]
        environment = os.environ | {"HOME": str(tmp_path)}
        return subprocess.run(command, input=message, capture_output=True, env=environment)

    assert [deliver(message).returncode for message in (HAM, b"X-Textnb: ham\n" + SPAM)] == [0, 0]
    Path("mail.tnb").unlink()
    assert deliver(HAM).returncode == 75
    inbox, junk = (Path("Mail", name).read_bytes() for name in ("inbox", "junk"))
    assert inbox.count(b"Message-ID") == 1 and b"X-Textnb: ham," in inbox and HAM in inbox
    assert junk.count(b"X-Textnb") == 1 and b"X-Textnb: spam," in junk and SPAM in junk


def test_classify_keeps_only_the_start_of_a_large_message(cli, trained, monkeypatch):
    large, sizes = HAM + b"QUJD\n" * 100_000, []
    write_mbox("large.mbox", [large, SPAM])
    monkeypatch.setattr(
        "textnb.cli.classify._shown",
        lambda batch, source: sizes.extend(len(message.raw) for message in batch.messages),
    )
    cli("classify large.mbox -m mail.tnb --format table")
    assert sizes == [LARGE_BYTES, len(SPAM)]
