"""How long a user of the app waits, in Chromium: `python benchmarks/app.py TELCO.csv`.

The last rows are for a made-up file of a million rows. It needs Linux, to see when the server is idle.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from playwright.sync_api import expect, sync_playwright
from timing import header, row

HEADLINE = "#view .lead"
SHOWS = "([selector, text]) => document.querySelector(selector).textContent.includes(text)"


@contextmanager
def timed(name):
    start = time.perf_counter()
    yield
    row(name, f"{time.perf_counter() - start:.2f}")


def a_million_rows(path, rows=1_000_000):
    rng = np.random.default_rng(0)
    numbers = {f"x{place}": rng.normal(size=rows).round(3) for place in range(8)}
    groups = {f"g{place}": rng.choice(list("abcde"), rows) for place in range(4)}
    risk = 1 / (1 + np.exp(1.5 - numbers["x0"] - numbers["x1"] / 2 - (groups["g0"] == "a")))
    pl.DataFrame(numbers | groups | {"churned": rng.random(rows) < risk}).write_csv(path)


def changes_of_goal(page):
    """For each new percentage to find, the seconds until its answer shows, and until its slider and charts do."""
    for percent in range(71, 80):
        page.locator("#goal-balance").check()
        page.locator("#find").evaluate("(box, percent) => box.value = percent", percent)
        page.frame_locator("iframe").get_by_text("balances the two kinds of error").wait_for()
        start = time.perf_counter()
        page.locator("#goal-find").click()
        page.wait_for_function(SHOWS, arg=[HEADLINE, f"({percent}."])
        answered = time.perf_counter()
        page.query_selector("iframe").content_frame().wait_for_url("**/report?*")
        yield answered - start, time.perf_counter() - start


def on_telco(page, path):
    with timed("telco.csv: from picking the file to the first cut-off"):
        page.set_input_files("input[type=file]", path)
        page.get_by_role("link", name="Find the optimal cut-off").click()
        page.wait_for_selector(HEADLINE)
    answers, reports = zip(*changes_of_goal(page), strict=True)
    row("telco.csv: a change of goal, until the answer", f"{median(answers):.2f}")
    row("telco.csv: the same, until the whole report", f"{median(reports):.2f}")
    with timed("telco.csv: from the result to a call list in Excel"):
        page.get_by_role("link", name="Make a list").last.click()
        page.get_by_role("button", name="Use the file that is already open").click()
        with page.expect_download():
            page.get_by_role("link", name="Download the list").click()


def wait_until_idle(process):
    def ticks():
        return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]))

    before = None
    while before != (before := ticks()):
        time.sleep(0.1)


def on_a_million_rows(page, address, path, server):
    page.goto(address)
    with timed("A million rows: from picking the file to the first cut-off"):
        page.set_input_files("input[type=file]", path)
        page.get_by_role("link", name="Find the optimal cut-off").click()
        page.wait_for_selector(HEADLINE)
    page.get_by_text("A scorecard", exact=True).click()
    page.get_by_label("Make a scorecard").check()
    expect(page.locator("progress")).to_be_visible()
    other = page.context.new_page()
    with timed("While their scorecard is fitted: the churn example's cut-off in another tab"):
        other.goto(address)
        other.get_by_role("link", name="Customers who leave").click()
        other.get_by_role("link", name="Find the optimal cut-off").click()
        other.wait_for_selector(HEADLINE)
    page.bring_to_front()
    with timed("From Cancel until that fit has stopped"):
        page.get_by_role("button", name="Cancel").click()
        wait_until_idle(server)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        a_million_rows(large := Path(folder, "large.csv"))
        page = (
            playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context(bypass_csp=True).new_page()
        )
        page.set_default_timeout(300_000)
        header("step", "seconds")
        with timed("From the command to the first screen"):
            command = [sys.executable, "-m", "cutwise", "app", "--no-browser"]
            server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
            page.goto(address := server.stdout.readline().strip())
        try:
            on_telco(page, sys.argv[1])
            on_a_million_rows(page, address, large, server)
        finally:
            server.terminate()
