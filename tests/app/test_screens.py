"""The app's screens and downloads, without a browser."""

import html
import io
import json
import re
import shlex
import threading
import time

import pandas as pd
import pytest
from conftest import ROOT
from werkzeug.test import Client

from cutwise.app import jobs
from cutwise.app.files import Files
from cutwise.app.server import guarded
from cutwise.app.views import make_app
from cutwise.cli import main
from cutwise.study.request import Request

HOME = "http://127.0.0.1:8000/token"
CHURN = pd.read_csv(ROOT / "examples/churn.csv")
AWKWARD = {"tenure": "-months, <b>in</b> all", "contract": "it's $(plan)", "churned": "<script>left"}


class App:
    def __init__(self, folder):
        self.client = Client(guarded(make_app(Files(folder)), "token"))

    def get(self, path, **settings):
        return self.client.get(f"/token/{path}", base_url="http://127.0.0.1:8000", query_string=settings)

    def screen(self, path, **settings):
        """The screen's text, once its work is done."""
        while "data-working" in (response := self.get(path, **settings)).text:
            pass
        assert response.status_code == 200
        return response.text

    def upload(self, content, name):
        content = content if isinstance(content, bytes) else content.to_csv(index=False).encode()
        return self.client.post(f"{HOME}/upload", query_string={"name": name}, data=content).json["key"]


@pytest.fixture
def app(tmp_path, monkeypatch):
    (tmp_path / "private").mkdir()
    monkeypatch.chdir(tmp_path)
    return App(tmp_path / "private")


def text_of(page, element):
    return html.unescape(re.search(rf'(?s) id="{element}"[^>]*>(.*?)</(p|pre)>', page)[1])


def chosen_in(page, control):
    found = re.search(
        r'<option value="([^"]*)" selected', re.search(rf'(?s)<select id="{control}".*?</select>', page)[0]
    )
    return found and html.unescape(found[1])


def without_its_origin(rule):
    return {name: each for name, each in json.loads(rule).items() if name != "made"}


MODEL = {"label": "churned", "use": ["ignore:score", "ignore:old_score"]}
SCORE = {"label": "churned", "score": "score"}
CAMPAIGN = {"goal": "campaign", "treated": "called", "outcome": "234", "action": "60"}
JOBS = {
    "balance": (
        "churn",
        MODEL | {"use": ["ignore:score", "categories:support_calls"]},
        "--ignore score --category support_calls",
    ),
    "find": (
        "churn",
        SCORE | {"goal": "find", "find": "82.5", "confidence": "on"},
        "--score score --goal specificity --at-least sensitivity=0.825 --confidence 0.95",
    ),
    "capacity": (
        "churn",
        SCORE | {"goal": "capacity", "capacity": "300", "by": "contract"},
        "--score score --goal sensitivity --at-most flagged=300",
    ),
    "money": (
        "churn",
        SCORE | {"goal": "money", "hit": "174", "alarm": "60", "by": "contract", "per": "on"},
        "--score score --value tp=174,fp=-60 --per contract",
    ),
    "own": (
        "churn",
        SCORE | {"goal": "cutoff", "cutoff": "0.6", "review_cutoff": "0.2"},
        "--score score --cutoff 0.2,0.6",
    ),
    "zone": (
        "markers",
        {"label": "outcome", "score": "marker_a", "goal": "zone"},
        "--positive poor --score marker_a --rule-out sensitivity=0.9 --rule-in specificity=0.9",
    ),
    "low": (
        "churn",
        {"label": "churned", "score": "tenure", "lower_is_positive": "on", "missing": "-999, 72"},
        "--score tenure --lower-is-positive --missing=-999,72",
    ),
    "card": ("churn", MODEL | {"points": "on", "max_points": "20"}, "--ignore score,old_score --max-points 20"),
    "time": ("cohort", {"label": "relapsed", "time": "years", "horizon": "5"}, "--time years --horizon 5"),
    "campaign": (
        "trial",
        SCORE | CAMPAIGN | {"by": "contract"},
        "--score score --treated called --value outcome=-234,action=-60",
    ),
    "free action": (
        "trial",
        MODEL | CAMPAIGN | {"action": "0"},
        "--ignore score --treated called --value outcome=-234,action=0",
    ),
}


def rules_from_the_code(page, tmp_path):
    """The rules that the screen's command and its Python save."""
    assert main(shlex.split(text_of(page, "command"))[1:]) == 0
    yield without_its_origin((tmp_path / "rule.json").read_bytes())
    (tmp_path / "rule.json").unlink()
    exec(text_of(page, "python"), {})
    yield without_its_origin((tmp_path / "rule.json").read_bytes())


@pytest.mark.parametrize("name", JOBS)
def test_the_app_its_command_and_its_python_give_the_rule_of_the_command(app, name, tmp_path):
    example, settings, options = JOBS[name]
    (tmp_path / "t.csv").write_bytes(content := (ROOT / f"examples/{example}.csv").read_bytes())
    settings = settings | {"table": app.upload(content, "t.csv")}
    verb = "choose" if "score" in settings else "fit"
    assert main([verb, "t.csv", "--label", settings["label"], *shlex.split(options), "--save", "expected.json"]) == 0
    rules = [without_its_origin(app.get("rule.json", **settings).data)]
    rules += rules_from_the_code(app.screen("take", **settings), tmp_path)
    assert rules == [without_its_origin((tmp_path / "expected.json").read_bytes())] * 3
    for download in ("result/report", "result/report.xlsx", "result/report.docx", "result/report.png", "rule.sql"):
        assert app.get(download, **settings).status_code == 200, download


def test_names_and_cells_stay_text(app, tmp_path):
    name, table = "-a'b\"<i>;$(x).csv", CHURN.drop(columns=["score", "old_score"]).rename(columns=AWKWARD)
    table.assign(customer="<img src=x>" + table.customer).to_csv(tmp_path / name, index=False)
    key = app.upload((tmp_path / name).read_bytes(), name)
    uses = [f"categories:{AWKWARD['contract']}", f"numbers:{AWKWARD['tenure']}"]
    settings = {"table": key, "new": key, "outcomes": key, "test": key, "use": uses, "by": AWKWARD["contract"]}
    for screen in ("columns", "result", "use", "check", "take"):
        page = app.screen(screen, **settings)
        assert not re.search(r"<(script>left|b>in|i>;|img)|role=\"alert\">[^<]", page), screen
    assert list(rules_from_the_code(page, tmp_path)) == [without_its_origin(app.get("rule.json", **settings).data)] * 2


def test_a_change_of_goal_does_not_fit_again(app, monkeypatch):
    fits, original = [], Request.curve
    monkeypatch.setattr(Request, "curve", lambda *args: fits.append(args) or original(*args))
    settings = MODEL | {"table": app.upload(CHURN, "churn.csv")}
    pages = [app.screen("result", **settings, **goal) for goal in ({}, {"goal": "find"}, {"goal": "zone"})]
    assert len({re.search("<h1>.*</h1>", page)[0] for page in pages}) == 3
    assert len(fits) == 1


@pytest.mark.parametrize(
    ("table", "proposed"),
    [
        (CHURN, ("churned", "yes", "score")),
        (CHURN[["churned", "tenure"]], ("churned", "yes", "tenure")),
        (CHURN[["churned", "tenure", "contract"]].assign(senior=CHURN.tenure > 40), ("churned", "yes", None)),
        (CHURN[["tenure", "contract"]].assign(x=CHURN.churned.map({"yes": "A", "no": "B"})), ("x", "A", None)),
    ],
)
def test_the_outcome_and_the_score_are_proposed(app, table, proposed):
    page = app.screen("columns", table=app.upload(table, "t.csv"))
    assert tuple(chosen_in(page, each) for each in ("label", "positive", "score")) == proposed


def test_a_doubtful_column_is_asked_about(app):
    table = CHURN.drop(columns=["score", "old_score"]).assign(refund=(CHURN.churned == "yes") * CHURN.tenure)
    key = app.upload(table, "t.csv")
    assert 'value="ignore:refund">Leave out refund' in app.screen("columns", table=key)
    assert "Leave out refund" not in app.screen("columns", table=key, use="ignore:refund")


def test_a_workbook_of_several_tables_asks_for_its_sheet(app):
    with pd.ExcelWriter(content := io.BytesIO(), engine="xlsxwriter") as book:
        for name, rows in (("May", 500), ("June", 700)):
            CHURN[:rows].to_excel(book, sheet_name=name, index=False)
    key = app.upload(content.getvalue(), "months.xlsx")
    assert "Name one with the setting “Sheet”" in text_of(app.screen("columns", table=key), "sheet-fault")
    assert "700 rows" in app.screen("columns", table=key, sheet="June")


@pytest.mark.parametrize(
    ("screen", "settings", "control", "words"),
    [
        ("columns", {"label": "contract"}, "label", "3 labels"),
        ("columns", {"score": "contract"}, "score", "'contract'"),
        ("columns", {"missing": "x"}, "missing", "Type numbers"),
        ("result", {"goal": "find", "find": "100", "confidence": "on"}, "goal", "Lower the minimum"),
        ("result", {"goal": "find", "find": "0.9"}, "find", "percentage"),
        ("result", {"goal": "capacity", "capacity": "2.5"}, "capacity", "whole number"),
        ("result", {"goal": "money", "hit": "nan"}, "hit", "Type a number"),
        ("result", {"goal": "money", "hit": "0", "alarm": "0"}, "goal", "every cut-off"),
        ("result", {"time": "tenure", "horizon": "900"}, "horizon", "longest horizon"),
        ("result", {"by": "customer", "per": "on"}, "by", "too many"),
        ("result", CAMPAIGN | {"treated": "contract"}, "treated", "contract"),
        ("result", {"test": "other"}, "test", "no column 'churned' in 'other.csv'"),
        ("use", {"new": "other"}, "new", "no column 'score' in 'other.csv'"),
        ("use", {"rule": "other"}, "rule", "'other.csv' is not a saved rule"),
        ("columns", {"table": "picture"}, "table", "Cannot read 'picture.png'"),
    ],
)
def test_a_fault_stands_beside_its_control_in_the_apps_words(app, screen, settings, control, words, tmp_path):
    keys = {"other": app.upload(b"a,b\n1,2\n", "other.csv"), "picture": app.upload(b"", "picture.png")}
    settings = (
        SCORE
        | {"table": app.upload(CHURN, "churn.csv")}
        | {name: keys.get(each, each) for name, each in settings.items()}
    )
    fault = text_of(page := app.screen(screen, **settings), f"{control}-fault")
    assert words in fault
    assert not re.search(r"--\w|\w=(\s|\.|$)", fault)
    assert str(tmp_path) not in page


def test_a_saved_rule_makes_a_list_and_is_checked(app, tmp_path):
    later = ROOT / "examples/next_month.csv"
    assert main(["fit", str(ROOT / "examples/churn.csv"), "--label", "churned", "--save", "rule.json"]) == 0
    options = "--rank --reasons 3 --holdout 0.1 --capacity 250"
    assert main(["apply", "rule.json", str(later), "-o", "list.csv", *options.split()]) == 0
    key, rule = (
        app.upload(later.read_bytes(), "june.csv"),
        app.upload((tmp_path / "rule.json").read_bytes(), "rule.json"),
    )
    listed = app.get("list", rule=rule, new=key, holdout="on", list_capacity="250", format="csv")
    assert listed.data == (tmp_path / "list.csv").read_bytes()
    listed.close()
    assert "The rule holds on these 2,000 rows" in app.screen("check", rule=rule, outcomes=key)


def test_a_list_keeps_the_goals_capacity_and_its_reasons_are_no_subjects(app):
    settings = MODEL | {"table": app.upload(CHURN[:1000], "may.csv"), "goal": "capacity", "capacity": "200"}
    with app.get("list", **settings, new=app.upload(CHURN, "june.csv"), format="csv") as response:
        listed = pd.read_csv(io.BytesIO(response.data))
    assert listed.flagged.sum() == 200
    reports = [
        re.search(r'<p class="lead">.*', app.screen("check", **settings, outcomes=app.upload(table, "july.csv")))[0]
        for table in (listed, CHURN)
    ]
    assert reports[0] == reports[1]


def test_each_file_has_its_own_settings_for_reading(app):
    with pd.ExcelWriter(content := io.BytesIO(), engine="xlsxwriter") as book:
        for name, rows in (("May", 500), ("June", 700)):
            CHURN[:rows].to_excel(book, sheet_name=name, index=False)
    table = app.upload(CHURN.to_csv(sep=";", index=False).encode(), "first.csv")
    settings = SCORE | {"table": table, "sep": ";", "new": app.upload(content.getvalue(), "months.xlsx")}
    assert "any of the sheets" in text_of(app.screen("use", **settings), "new_sheet-fault")
    assert "of 700 rows" in app.screen("use", **settings, new_sheet="June")


def test_a_campaign_is_checked_on_another_experiment(app):
    trial = pd.read_csv(ROOT / "examples/trial.csv")
    keys = {"table": app.upload(trial[:3000], "a.csv"), "outcomes": app.upload(trial[3000:], "b.csv")}
    assert "The action prevented about" in app.get("check/report", **SCORE, **CAMPAIGN, **keys).text


@pytest.mark.parametrize(
    ("address", "headers"),
    [
        ("/", {}),
        ("/start", {}),
        ("/static/app.js", {}),
        ("/toke/start", {}),
        ("/tokens/start", {}),
        ("/token/start", {"Host": "example.org:8000"}),
        ("/token/start", {"Host": "127.0.0.1.example.org:8000"}),
        ("/token/start", {"Origin": "http://example.org"}),
        ("/token/start", {"Origin": "http://127.0.0.1:9000"}),
        ("/token/start", {"Origin": "null"}),
    ],
)
def test_nothing_is_served_without_the_token_or_to_another_site(app, address, headers):
    response = app.client.get(address, base_url="http://127.0.0.1:8000", headers=headers)
    assert response.status_code == 403
    assert "token" not in response.text


def test_the_browser_cannot_name_a_path(app, tmp_path):
    CHURN.to_csv(tmp_path / "secret.csv")
    for path in (str(tmp_path / "secret.csv"), "../secret.csv", "secret.csv"):
        assert "not open" in text_of(app.screen("columns", table=path), "table-fault")
    app.upload(b"a,b\n1,2\n", "../escaped.csv")
    assert {each.name for each in tmp_path.iterdir()} == {"private", "secret.csv"}
    assert app.get("example/..%2Fsecret.csv").status_code == 404


def test_work_stops_when_no_page_waits_for_it_and_can_start_again(monkeypatch):
    monkeypatch.setattr(jobs, "ABANDONED_SECONDS", 0)
    queue, may_go_on, stages = jobs.Jobs(), threading.Event(), []

    def work(progress):
        may_go_on.wait()
        progress("second")
        stages.append("second")
        return "done"

    with pytest.raises(jobs.StillWorkingError) as waiting:
        queue.result("first", "key", work, time.monotonic() + 0.02)
    assert waiting.value.job.stage == "first"
    time.sleep(0.02)
    may_go_on.set()
    waiting.value.job.thread.join()
    assert not stages
    assert queue.result("first", "key", work, time.monotonic() + 60) == "done"
