import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from helpers import SHARED, need
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def no_real_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ARASID_HOME", str(tmp_path / "default home"))


@pytest.fixture(scope="session")
def corpus():
    need((SHARED / "corpus").is_dir(), "needs the recordings in ../shared/corpus")
    return SHARED / "corpus"


@pytest.fixture(scope="session")
def family(corpus, tmp_path_factory):
    """A home of ann, bo and cy under the built-in model. Copy it before changing it."""
    from helpers import READERS, reader

    from arasid import Home

    home = Home(tmp_path_factory.mktemp("family") / "home")
    for name in ("ann", "bo", "cy"):
        home.enroll(name, reader(READERS[name], 0, 40))
    return home
