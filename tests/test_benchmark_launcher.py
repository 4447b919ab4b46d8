"""Peak memory as the benchmarks measure it."""

import subprocess
import sys

import pytest

from scripts.benchmarks import launcher

# Each holds 100 MB while its descendants run, and the last waits to be sampled.
CHAIN = """
import subprocess, sys, time
held, more = b"x" * 100_000_000, int(sys.argv[2])
if more:
    subprocess.run([sys.executable, "-S", "-c", sys.argv[1], sys.argv[1], str(more - 1)])
else:
    time.sleep(0.5)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("processes", [1, 3])
def test_peak_memory_counts_every_descendant_once(processes):
    command = [sys.executable, "-S", "-c", CHAIN, CHAIN, str(processes - 1)]
    printed = subprocess.check_output([sys.executable, "-I", launcher.__file__, *command])
    assert 100 * processes < int(printed.split()[1]) / 1e6 < 130 * processes
