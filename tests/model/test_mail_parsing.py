import os
import select
import signal
import subprocess
import sys

import pytest

from tests.mail_examples import many, write_export
from textnb.features.mail import digest_and_fields, worker
from textnb.model import mail_parsing
from textnb.sources.records import Batch, Message

MAIL = many("ham", 12)
EXPECTED = [digest_and_fields(raw) for raw in MAIL]
BATCHES = [Batch("mail", "box", ["1"], messages=[Message(raw)]) for raw in MAIL]


@pytest.fixture
def started(monkeypatch):
    """The processes that were started."""
    processes = []

    class Recorded(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            processes.append(self)

    monkeypatch.setenv("TEXTNB_THREADS", "2")
    monkeypatch.setattr(subprocess, "Popen", Recorded)
    return processes


def rows(results):
    return [(int(r.identities[0]), tuple(c[0] for c in r.columns.values())) for _, r in results]


def test_little_mail_starts_no_process(started):
    assert rows(mail_parsing.parsed(BATCHES)) == EXPECTED
    assert not started


def test_workers_give_the_same_fields_in_order_and_then_end(started, monkeypatch):
    monkeypatch.setattr(mail_parsing, "FEW_MESSAGES", 0)
    monkeypatch.setattr(worker, "parse", None)  # so that only another process could answer
    assert rows(mail_parsing.parsed(BATCHES)) == EXPECTED
    assert [process.returncode is not None for process in started] == [True, True]


def test_workers_end_when_the_reader_stops_early(started, monkeypatch):
    monkeypatch.setattr(mail_parsing, "FEW_MESSAGES", 0)
    results = mail_parsing.parsed(BATCHES)
    next(results)
    results.close()
    assert [process.returncode is not None for process in started] == [True, True]


def test_a_lost_worker_loses_no_mail(started):
    helper = worker.Worker()
    started[0].kill()
    assert helper.parse(MAIL) == EXPECTED


def test_a_program_that_embeds_python_is_not_started_again(started, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/opt/mailer")
    assert worker.Worker().parse(MAIL) == EXPECTED
    assert not started


def test_a_script_with_no_main_guard_runs_once(tmp_path):
    write_export(tmp_path / "export", many("ham", 600), many("spam", 600))
    script = tmp_path / "scripts" / "use.py"
    script.parent.mkdir()
    script.write_text("import pathlib, textnb\nprint(textnb.train(pathlib.Path('export')).labels)")
    environment = os.environ | {"TEXTNB_THREADS": "2"}
    done = subprocess.run(
        [sys.executable, script], cwd=tmp_path, capture_output=True, env=environment
    )
    assert (done.stdout, done.stderr) == (b"('ham', 'spam')\n", b"")


@pytest.mark.skipif(not hasattr(os, "pidfd_open"), reason="watches a process through Linux's pidfd")
def test_a_worker_ends_when_its_parent_is_killed():
    program = (
        "from textnb.features.mail.worker import Worker\n"
        "helper = Worker(); helper.parse([b'Subject: a'])\n"
        "print(helper._process.pid, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as parent:
        watched = os.pidfd_open(int(parent.stdout.readline()))
        parent.send_signal(signal.SIGKILL)
        has_ended = select.select([watched], [], [], 60)[0]
    os.close(watched)
    assert has_ended
