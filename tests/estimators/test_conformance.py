"""scikit-learn's own checks and tests, run on our estimators."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn
from sklearn.utils.estimator_checks import check_estimator

from textnb import estimators

NAMES = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB"]
# One calls a private helper of scikit-learn's, and one needs the array API.
LEFT_OUT = "not test_gnb_check_update_with_no_data and not array_api"
FIXTURES = """
@pytest.fixture(params=[0, 42])
def global_random_seed(request):
    return request.param

@pytest.fixture(params=[np.float32, np.float64])
def global_dtype(request):
    return request.param
"""


@pytest.mark.parametrize("name", [*NAMES, "Classifier"])
def test_check_estimator(name):
    results = check_estimator(getattr(estimators, name)(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_scikit_learns_naive_bayes_tests(tmp_path):
    source = (Path(sklearn.__file__).parent / "tests" / "test_naive_bayes.py").read_text()
    assert source.count("from sklearn.naive_bayes import") == 1
    swapped = source.replace("from sklearn.naive_bayes import", "from textnb import")
    (tmp_path / "test_swapped.py").write_text(swapped + FIXTURES)
    command = [sys.executable, "-m", "pytest", "-q", "-k", LEFT_OUT, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stdout
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 70
