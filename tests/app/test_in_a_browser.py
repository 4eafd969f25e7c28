"""The whole way through the app, in Chromium, from the built wheel in an environment that has nothing else."""

import http.client
import os
import shutil
import stat
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pandas as pd
import pytest
from conftest import ROOT, need

pytestmark = pytest.mark.xdist_group("app")
CHURN, LATER = (ROOT / "examples" / name for name in ("churn.csv", "next_month.csv"))


@pytest.fixture(scope="module")
def cutwise(tmp_path_factory):
    """The installed command."""
    uv, folder = os.environ.get("UV") or shutil.which("uv"), tmp_path_factory.mktemp("installed")
    need(uv, "uv")
    subprocess.run([uv, "build", "-q", "--wheel", "-o", folder, ROOT], check=True)
    subprocess.run([uv, "venv", "-q", folder / "env"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", folder / "env", *folder.glob("*.whl")], check=True)
    return folder / "env/bin/cutwise"


@contextmanager
def running(cutwise, temporary, *arguments):
    command, environment = (
        [cutwise, "app", *arguments, "--no-browser", "--port", "0"],
        os.environ | {"TMPDIR": str(temporary)},
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def address(cutwise, tmp_path_factory):
    with running(cutwise, tmp_path_factory.mktemp("uploads")) as address:
        yield address


@pytest.fixture
def page(browser, address):
    """The first screen. No script may fail, and nothing may be fetched from elsewhere."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(60_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
    page = context.new_page()
    page.goto(address)
    yield page
    context.close()
    assert not faults


def shows(page, text):
    from playwright.sync_api import expect

    expect(page.locator("#view")).to_contain_text(text, timeout=60_000)


def test_from_a_file_to_the_commands_list_and_its_check(page, cutwise, tmp_path):
    raw = tmp_path / "raw.csv"
    pd.read_csv(CHURN).drop(columns=["score", "old_score"]).to_csv(raw, index=False)
    page.set_input_files("input[type=file]", raw)
    page.get_by_role("link", name="Find the optimal cut-off").click()
    shows(page, "finds 302 of the 421")

    page.get_by_label("A hit and a false alarm").check()
    page.get_by_label("A found positive earns").fill("174")
    page.get_by_label("A false alarm costs").fill("60")
    shows(page, "total value of 26,106")
    page.frame_locator("iframe").locator("#typed").fill("0.3")
    page.get_by_role("button", name="Use the cut-off 0.3").click()
    shows(page, "≥ 0.3 to find")

    page.get_by_role("link", name="Make a list").last.click()
    page.set_input_files("#new-file", LATER)
    page.get_by_label("Hold back a random").check()
    shows(page, "held_out")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the list").click()
    download.value.save_as(tmp_path / "app.xlsx")
    for command in (
        ["fit", raw, "--label", "churned", "--cutoff", "0.3", "--value", "tp=174,fp=-60", "--save", "rule.json"],
        ["apply", "rule.json", LATER, "-o", "command.xlsx", "--rank", "--reasons", "3", "--holdout", "0.1"],
    ):
        subprocess.run([cutwise, *command], cwd=tmp_path, check=True, capture_output=True)
    pd.testing.assert_frame_equal(
        *(pd.read_excel(tmp_path / name, engine="openpyxl") for name in ("app.xlsx", "command.xlsx"))
    )

    page.get_by_role("link", name="check the rule").click()
    page.set_input_files("#outcomes-file", LATER)
    verdict = subprocess.check_output([cutwise, "check", tmp_path / "rule.json", LATER], text=True)
    shows(page, " ".join(verdict.partition("Rule:")[0].split()))


def test_back_reload_and_a_second_tab_keep_their_own_settings(page):
    page.get_by_role("link", name="Customers who leave").click()
    page.get_by_role("link", name="Find the optimal cut-off").click()
    page.get_by_label("We can handle only so many").check()
    page.get_by_label("Most rows to flag").fill("300")
    shows(page, "flags 299 of")
    other = page.context.new_page()
    other.goto(page.url)
    other.get_by_label("Balance the two errors").check()
    shows(other, "flags 748 of")
    page.reload()
    shows(page, "flags 299 of")
    other.go_back()
    shows(other, "flags 299 of")

    page.get_by_role("link", name="Columns").click()
    page.get_by_label("tenure", exact=True).select_option(label="Leave out")
    page.get_by_role("link", name="Take it away").click()
    shows(page, "--ignore tenure --ignore score --ignore old_score --goal sensitivity --at-most flagged=300")


@pytest.mark.parametrize("example", ["A clinical marker", "A campaign"])
def test_an_example_works_by_keyboard_in_a_narrow_window(page, example):
    def follow(name):
        page.wait_for_selector("body[data-state=ready]")
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        for _ in range(40):
            page.keyboard.press("Tab")
            if name in page.evaluate("document.activeElement.matches('a') ? document.activeElement.textContent : ''"):
                with page.expect_navigation():
                    return page.keyboard.press("Enter")
        return pytest.fail(f"The Tab key does not reach {name}.")

    page.set_viewport_size({"width": 340, "height": 700})
    for name in (example, "Find the optimal cut-off", "Take it away", "Make a list"):
        follow(name)


def test_uploads_are_private_limited_and_removed(cutwise, tmp_path):
    def post(headers, body=None):
        connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=30)
        connection.request("POST", f"{parts.path}upload?name=a.csv", body, headers)
        status = connection.getresponse().status
        connection.close()
        return status

    with running(cutwise, tmp_path) as address:
        parts = urlsplit(address)
        assert parts.hostname == "127.0.0.1"
        assert post({}, CHURN.read_bytes()) == 200
        assert post({"Content-Length": str(10**9 + 1)}) == 413
        (folder,) = tmp_path.iterdir()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert [each.read_bytes() for each in folder.iterdir()] == [CHURN.read_bytes()]
    assert not list(tmp_path.iterdir())
