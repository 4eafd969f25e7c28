import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def need(present, what):
    """Skip a test whose material is absent, except in CI, where nothing may be."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not here")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    need(folder.is_dir(), "the folder of reference data, ../shared,")
    return folder
