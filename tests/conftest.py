from pathlib import Path

import pytest
from hypothesis import settings

from tests.running import TINY_CONFIG, mrin

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Real logs and levels, which may not be committed."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real logs and levels in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A folder with a config.yaml and the results of a tiny simulated study. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("finished run")
    (folder / "config.yaml").write_text(TINY_CONFIG)
    (folder / "output.txt").write_text(mrin(folder, "run").stdout)
    return folder
