import os
import shutil
import subprocess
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


@pytest.fixture(scope="module")
def browser():
    need(shutil.which("chromium"), "Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def recalculate(paths, folder):
    """The paths of copies of these workbooks, in the folder, whose formulas LibreOffice has worked out."""
    need(shutil.which("soffice"), "LibreOffice")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder]
    subprocess.run([*command, *paths], check=True, capture_output=True)
    return [folder / path.name for path in paths]
