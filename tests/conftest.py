from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the checkout; skips the test when it is absent."""
    if not (SHARED / "corpora").is_dir():
        pytest.skip("the public corpora are not in ../shared")
    return SHARED
