"""What the commands print, beside the text in tests/snapshots. `UPDATE_SNAPSHOTS=1 pytest` rewrites it for review."""

import json
import os
import re
import shlex
import shutil
from datetime import date
from html.parser import HTMLParser

import openpyxl
import pytest
from conftest import ROOT

from cutwise.cli import main

CHURN = "churn.csv --label churned --score score"
FIT = "fit churn.csv --label churned --ignore score --ignore old_score"
DETAIL = "--by contract --test next_month.csv --calibration"
STUDIES = {
    "choose": f"choose {CHURN}",
    "choose-in-detail": f"choose {CHURN} --value tp=174,fp=-60 --at-most flagged=300 {DETAIL}",
    "choose-with-floor": f"choose {CHURN} --goal specificity --at-least sensitivity=0.9 --prevalence 0.05",
    "compare": f"compare {CHURN} --score old_score",
    "fit": f"{FIT} {DETAIL}",
    "amounts": f"choose {CHURN} --value tp=3.6*monthly_charge-60,fp=-60 --test next_month.csv",
    "grey-zone": f"choose {CHURN} --rule-out sensitivity=0.9 --rule-in specificity=0.9",
    "grey-zone-by-costs": f"choose {CHURN} --cost fp=20,fn=100,review=5 --at-most reviewed=400",
    "segments": f"choose {CHURN} --goal f1 --per contract",
    "even-segments": f"choose {CHURN} --per contract --equal sensitivity",
    "many-labels": "choose churn.csv --label churn* --score score* --goal f1 --test next_month.csv",
}
WITH_A_RULE = {
    "apply": "apply rule.json next_month.csv -o calls.csv --capacity 300",
    "check": "check rule.json next_month.csv",
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(line):
        assert main(shlex.split(line)) == 0
        return capsys.readouterr().out

    return run


def assert_as_before(name, text):
    text = text.replace(date.today().isoformat(), "YYYY-MM-DD")
    path = ROOT / "tests/snapshots" / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, "utf-8")
    assert text == path.read_text("utf-8")


class PageText(HTMLParser):
    """A page's words outside its charts and scripts, with a line for each paragraph or row."""

    def __init__(self, html):
        super().__init__()
        self.parts, self.hidden = [], 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.hidden += tag in ("svg", "script", "style")

    def handle_endtag(self, tag):
        self.hidden -= tag in ("svg", "script", "style")
        if tag in ("td", "th"):
            self.parts.append(" | ")
        elif tag in ("h1", "h2", "p", "li", "tr", "dd", "figcaption"):
            self.parts.append("\n")

    def handle_data(self, text):
        if not self.hidden:
            self.parts.append(re.sub(r"\s+", " ", text))

    def __str__(self):
        return "".join(f"{line.strip(' |')}\n" for line in "".join(self.parts).splitlines() if line.strip(" |"))


def workbook_text(path):
    """The cells of every sheet but the long ones of workings."""
    lines = []
    for sheet in openpyxl.load_workbook(path, data_only=True):
        lines.append(f"[{sheet.title}]")
        if not sheet.title.startswith(("Table", "Tally", "Chart data")):
            rows = ([each for each in row if each not in (None, "")] for row in sheet.values)
            lines += [" | ".join(f"{each:.4g}" if type(each) is float else str(each) for each in row) for row in rows]
    return "".join(f"{line}\n" for line in lines if line)


def keys_of(value, path=""):
    if isinstance(value, list):
        return {key for each in value for key in keys_of(each, f"{path}[]")}
    if isinstance(value, dict):
        return {key for name, each in value.items() for key in keys_of(each, f"{path}.{name}")}
    return {path}


@pytest.mark.parametrize("name", STUDIES)
def test_reports(run, name, tmp_path):
    assert_as_before(name, run(f"{STUDIES[name]} --report page.html --report book.xlsx"))
    assert_as_before(f"{name}.page", str(PageText((tmp_path / "page.html").read_text("utf-8"))))
    assert_as_before(f"{name}.workbook", workbook_text(tmp_path / "book.xlsx"))


@pytest.mark.parametrize("name", WITH_A_RULE)
def test_a_rule_in_use(run, name):
    run(f"{FIT} --save rule.json")
    assert_as_before(name, run(WITH_A_RULE[name]))


def test_the_json_keeps_the_keys_of_the_first_release(run):
    run(f"{FIT} --save rule.json")
    lines = [*STUDIES.values(), f"choose {CHURN} --band --partial-auc specificity=0.8,1", WITH_A_RULE["check"]]
    found = {key for line in lines for key in keys_of(json.loads(run(f"{line} --json")), line.split()[0])}
    assert set((ROOT / "tests/fixtures/json-keys-0.1.0.txt").read_text().split()) <= found
