"""A real scheduler and real workers, on loopback only."""

import json
import os
import subprocess
import sys
import time

import pytest

distributed = pytest.importorskip("distributed")

# Given no host, Dask looks for a route to the internet to choose one.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Servers:
    """They run in a folder of their own, so relative paths mean nothing to them."""

    def __init__(self, folder):
        self.folder, self.workers, self._started = folder, [], []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if hasattr(self, "client"):
            self.client.close(timeout=2)
        for process in self._started:
            process.kill()
            process.wait()

    def start(self):
        file = self.folder / "scheduler.json"
        self.scheduler = self._dask("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)
        return self

    def fill(self, count, **environment):
        """Have this many workers."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", self.folder]
        while len(self.workers) < count:
            self.workers.append(self._dask("worker", self.address, *options, **environment))
        wait_until(lambda: len(self.client.nthreads()) == count)

    def kill_worker(self):
        worker = self.workers.pop()
        worker.kill()
        worker.wait()

    def _dask(self, *arguments, **environment):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
                cwd=self.folder,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | environment,
                stdout=log,
                stderr=log,
            )
        self._started.append(process)
        return process


@pytest.fixture(scope="package")
def lasting_servers(tmp_path_factory):
    with Servers(tmp_path_factory.mktemp("dask")) as servers:
        yield servers.start()


@pytest.fixture
def servers(lasting_servers):
    lasting_servers.fill(2)
    return lasting_servers


@pytest.fixture
def idle_scheduler(tmp_path_factory):
    with Servers(tmp_path_factory.mktemp("dask")) as servers:
        yield servers.start()


@pytest.fixture(name="wait_until")
def waiting():
    return wait_until
