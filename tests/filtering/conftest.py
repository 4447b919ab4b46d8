import pytest

import textnb
from tests.mail_examples import many, write_export


@pytest.fixture(scope="session")
def mail_model(tmp_path_factory):
    export = write_export(tmp_path_factory.mktemp("export"), many("ham", 60), many("spam", 60))
    return textnb.train(export)
