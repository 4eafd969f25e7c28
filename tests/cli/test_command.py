import csv
import json
import re
import shlex
import subprocess
import sys

import brute
import numpy as np
import polars as pl
import pytest
from conftest import ROOT

from cutwise.cli import main
from cutwise.data import dataset

EXAMPLE = ROOT / "examples/churn.csv"
ROWS = pl.read_csv(EXAMPLE)
LABELS, SCORES = (ROWS["churned"] == "yes").to_numpy(), ROWS["score"].to_numpy()
CHURN = "churn.csv --label churned --score score"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that has churn.csv, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "churn.csv").write_bytes(EXAMPLE.read_bytes())

    def run(line, status=0):
        found = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert found == status, err
        if status == 2:
            assert not out
            return err
        return json.loads(out, parse_constant=pytest.fail) if "--json" in line else out

    return run


def counts(record):
    return tuple(record[name] for name in ("tp", "fp", "fn", "tn"))


def test_the_text_opens_with_the_answer_and_fits_a_screen(run):
    lines, choice = run(f"choose {CHURN}").splitlines(), run(f"choose {CHURN} --json")["choice"]
    assert counts(choice)[:2] == brute.preferred(
        brute.optima(brute.every_split(LABELS, SCORES), brute.MERITS["balance"])
    )
    text, at_half = " ".join(lines), int(LABELS[SCORES >= 0.5].sum())
    assert text.startswith(f"The optimal cut-off is {choice['cutoff']}. This cut-off balances the two kinds of error")
    assert f"Flag rows with score >= {choice['cutoff']}: this finds {choice['tp']} of the {LABELS.sum()}" in text
    assert f"The usual cut-off of 0.5 would find {at_half} " in text
    assert "Gini" not in text
    assert len(lines) <= 40


@pytest.mark.parametrize(
    "options",
    [
        "--cutoff 0.5",
        "--cutoff -1",
        "--step 0.1 --prevalence 0.02",
        "--cost fp=1,fn=5 --smooth",
        "--value tp=174,fp=-60 --at-most flagged=300",
        "--value fp=-1",
        "--at-least sensitivity=90% --at-least npv=0.8 --confidence 0.95",
        "--goal f2 --by contract --test churn.csv --calibration --partial-auc specificity=0.8,1",
    ],
)
def test_every_way_to_choose(run, options):
    record = run(f"choose {CHURN} {options} --json")
    for each in (record["choice"], *record["table"], *record["alternatives"]):
        assert counts(each) == brute.counts_at(LABELS, SCORES, each["cutoff"])
    for each in record.get("segments", ()):
        rows = (ROWS["contract"] == each["name"]).to_numpy()
        assert counts(each) == brute.counts_at(LABELS[rows], SCORES[rows], record["choice"]["cutoff"])
    assert max(map(len, run(f"choose {CHURN} {options}").splitlines())) <= 80


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ("--cutoff 50", "outside the scores"),
        ("--value tp=174,fp=60", "a false alarm does better"),
        ("--at-most flagged=0.15", "--at-most flag_rate=0.1"),
        ("--at-most flagged=1900", "makes no difference"),
        ("--test churn.csv", "no test of it"),
    ],
)
def test_likely_slips_get_a_note(run, options, note):
    assert note in " ".join(run(f"choose {CHURN} {options} --json")["notes"])


def test_a_segment_has_its_share_of_the_capacity(run):
    for each in run(f"choose {CHURN} --goal sensitivity --at-most flagged=300 --by contract --json")["segments"]:
        assert 0 < each["own_choice"]["flagged"] <= 300 / 2000 * each["rows"]["used"]


def test_the_worked_example(run, shared):
    train, test = (shlex.quote(str(shared / f"data/churn_{part}.csv")) for part in ("train", "test"))
    record = run(f"choose {train} --label Churn --score Churn_Prob --by Contract --test {test} --json")
    assert (record["choice"]["cutoff"], counts(record["test"])) == (0.30705, (419, 369, 163, 1159))
    assert "One year (13 of 115, 11.3%); Two year (0 of 34, 0.0%)" in " ".join(record["notes"])
    assert "53.768%" in run(f"table {train} --label Churn --score Churn_Prob")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("choose", "Name the file"),
        ("choose nothing.csv", "no such file"),
        ("choose churn.csv", "'score', 'old_score'"),
        ("choose churn.csv --label chruned --score score", "Did you mean 'churned'"),
        ("choose churn.csv --label contract --score score", "3 labels"),
        ("choose churn.csv --label churned --score customer", "line 2"),
        (f"choose {CHURN} --goal f1 --cost fp=1,fn=2", "only one"),
        (f"choose {CHURN} --cost fp=1,nf=2", "no outcome 'nf'"),
        (f"choose {CHURN} --at-least sensitivity", "name=value"),
        (f"choose {CHURN} --cutoff 0.5 --smooth", "no effect"),
        (f"choose {CHURN} --band", "only in a --report"),
        (f"choose {CHURN} --sheet x", "no effect"),
        (f"choose {CHURN} --report x.odt", "must end in"),
        (f"choose {CHURN} --save churn.csv", "is an input"),
        (f"choose {CHURN} --save other.csv", "must end in .json"),
        (f"choose {CHURN} --by churned", "is the label"),
        (f"compare {CHURN} old_score", "repeat its option"),
        (f"choose {CHURN} --by customer", "too many to be segments"),
        (f"choose {CHURN} --nonsense", "--nonsense"),
        (f"choose churn.csv {CHURN}", "not Parquet"),
        (f"table {CHURN} --all --step 0.1", "only one"),
        (f"table {CHURN} -o churn.csv", "is an input"),
        (f"compare {CHURN}", "two or more"),
        ("apply churn.csv churn.csv -o out.csv", "not a rule file"),
        ("sample-size --auc 0.4", "between 0.5 and 1"),
    ],
)
def test_errors_name_the_cause_and_lose_nothing(run, line, message, tmp_path):
    assert message in run(line, 2)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [EXAMPLE.read_bytes()]


def test_columns_are_guessed_only_when_one_fits_and_rows_left_out_are_counted(run, tmp_path):
    (tmp_path / "small.csv").write_text(
        ",name,sick,risk\n0,a,no,0.1\n1,b,no,0.4\n2,c,yes,0.35\n3,d,yes,0.8\n4,e,yes,NA\n"
    )
    record = run("choose small.csv --json")
    assert (record["auc"]["value"], record["rows"]["used"], record["rows"]["left_out"]) == (0.75, 4, 1)
    for command in ("choose", "table"):
        said = " ".join(run(f"{command} small.csv").split())
        assert all(
            each in said
            for each in ("taken to be sick", "taken to be risk", "1 row left out for a missing value: 1 positive")
        )


def test_control_codes_never_reach_the_terminal(run, tmp_path):
    (tmp_path / "odd.csv").write_text("y,s\x1b[2J,g\n[red],2,\x1b[1m\n" + "ok,1,b\n" * 200)
    said = run("choose odd.csv --label y --score 's\x1b[2J' --positive ok --by g") + run("choose odd.csv --label g", 2)
    assert "\\x1b[2J" in said
    assert "\x1b" not in said


def test_the_table_is_written_in_full(run):
    run(f"table {CHURN} --all -o all.csv")
    found = pl.read_csv("all.csv", infer_schema_length=None)
    assert found.select("tp", "fp", "fn", "tn").rows() == brute.every_split(LABELS, SCORES)[::-1]
    listed = list(csv.DictReader(run(f"table {CHURN} --cutoffs 0.25,0.5 -o -").splitlines()))
    assert [int(row["tp"]) for row in listed] == [brute.counts_at(LABELS, SCORES, each)[0] for each in (0.25, 0.5)]


def test_compare(run):
    record = run(f"compare {CHURN} --score old_score --json")
    difference = brute.auc(LABELS, SCORES) - brute.auc(LABELS, ROWS["old_score"])
    assert record["differences"][0]["difference"]["value"] == pytest.approx(float(difference))
    assert "monthly - one year" in run(f"compare {CHURN} --by contract")


def test_fit_apply_and_check(run, tmp_path):
    said = run("fit churn.csv --label churned --ignore score --ignore old_score --save rule.json --test churn.csv -v")
    assert "contract = two years" in said
    assert max(map(len, said.splitlines())) <= 80
    rows = [
        "id;contract;tenure;monthly_charge;support_calls",
        "007;monthly;1;99,5;4",
        "008;weekly;1;20;0",
        "009;two years;70;20;0",
    ]
    (tmp_path / "new.csv").write_bytes("\r\n".join(rows).encode())
    assert "contract (1 rare or unseen, such as 'weekly')" in " ".join(
        run("apply rule.json new.csv -o calls.csv").split()
    )
    written = [line.rsplit(";", 2) for line in (tmp_path / "calls.csv").read_bytes().decode().split("\r\n")]
    assert [(line, flag) for line, _, flag in written] == list(zip(rows, ["flagged", "1", "0", "0"], strict=True))
    assert written[1][1].startswith("0,9")
    assert "already has a column" in run("apply rule.json calls.csv -o again.csv", 2)
    assert run("check rule.json churn.csv --json")["verdict"] == "holds"
    assert run("check rule.json new.csv --json")["verdict"] is None
    ROWS.with_columns(pl.col("churned").reverse()).write_csv("shuffled.csv")
    assert "is broken" in run("check rule.json shuffled.csv", 3)


@pytest.mark.parametrize("most_in_memory", [10, 10**9])
def test_a_folder_of_parquet_files(run, tmp_path, monkeypatch, most_in_memory):
    monkeypatch.setattr(dataset, "MOST_ROWS_IN_MEMORY", most_in_memory)
    (tmp_path / "parts [1]").mkdir()
    for index, part in enumerate(ROWS.iter_slices(700)):
        part.write_parquet(tmp_path / f"parts [1]/{index}.parquet")
    (tmp_path / "parts [1]/_SUCCESS").touch()
    record = run("choose 'parts [1]' --score score --by contract --save rule.json --json")
    assert record["choice"] == run(f"choose {CHURN} --json")["choice"]
    assert "of 2,000 rows" in run("apply rule.json 'parts [1]' -o out.parquet --capacity 100")
    written = pl.read_parquet("out.parquet")
    assert written.drop("flagged").equals(ROWS)
    assert written["flagged"].to_list() == list(np.sort(SCORES)[-101] < SCORES)
    assert run("check rule.json 'parts [1]' --json")["verdict"] == "holds"
    assert "is an input" in run("apply rule.json 'parts [1]' -o 'parts [1]/0.parquet'", 2)
    (tmp_path / "parts [1]/9.parquet").write_bytes(b"PAR1 and no more")
    assert "Cannot read" in run("choose 'parts [1]' --label churned --score score", 2)


def test_standard_input_and_a_closed_pipe():
    command = [sys.executable, "-m", "cutwise", "table", "-", "--label", "churned", "--score", "score", "--all"]
    with (
        EXAMPLE.open() as source,
        subprocess.Popen(command, stdin=source, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process,
    ):
        assert process.stdout.readline().startswith(b"Cut-offs on score")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_starting_up_loads_no_heavy_library():
    program = "import sys, cutwise.cli; cutwise.cli.main(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"matplotlib", "narwhals", "pandas", "polars", "scipy", "sklearn", "statsmodels"}.intersection(loaded)


@pytest.mark.parametrize("options", ["", "--label churned", "--label churned --score risk"])
def test_choose_on_a_raw_table_offers_a_fit_that_works(run, options):
    ROWS.drop("score", "old_score").with_columns(senior=pl.col("tenure") > 40).select(
        pl.exclude("churned"), "churned"
    ).write_csv("raw table.csv")
    offered = run(f"choose 'raw table.csv' {options}", 2).partition(": cutwise ")[2]
    assert "with churned = yes" in " ".join(run(offered).split())


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        (f"choose {CHURN} --cost 5", "--cost fp=1,fn=5"),
        (f"choose {CHURN} --by region", "no column 'region' in 'churn.csv'"),
        ("choose churn.csv", "as in --score score."),
        ("choose churn.csv", "cutwise fit churn.csv --label churned"),
        ("apply churn.csv rule.json -o out.csv", "The rule comes first"),
        ("apply", "For example: cutwise apply rule.json"),
        ("fit", "For example: cutwise fit customers.csv"),
    ],
)
def test_an_error_shows_what_would_work(run, line, advice):
    assert advice in run(line, 2)


def test_the_help_shows_the_common_options_and_how_to_see_the_rest(run):
    common, whole = (set(re.findall(r"(?m)^│ (--[\w-]+)", run(f"fit {each}"))) for each in ("--help", "--help-all"))
    assert {"--label", "--cost", "--save"} <= common < whole
    assert len(common) <= 12
    assert "cutwise fit --help-all" in run("fit --help")
