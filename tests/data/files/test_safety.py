"""Outputs under signals, full disks and other users' eyes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

from cutwise.cli import main
from cutwise.core.errors import CutwiseError
from cutwise.data.files import replacing, write_table
from cutwise.data.files.output import together
from cutwise.rule.rule import Rule

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="signals, modes and /dev/full")

CHURN = [str(ROOT / "examples/churn.csv"), "--label", "churned", "--score", "score"]


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_temporary_file_is_no_more_readable_than_its_target(tmp_path):
    (tmp_path / "private.csv").touch(0o600)
    with replacing(tmp_path / "private.csv") as temporary:
        assert temporary.stat().st_mode & 0o077 == 0


def test_a_read_only_output_is_not_replaced(tmp_path):
    (tmp_path / "kept.csv").touch(0o444)
    with pytest.raises(CutwiseError, match="read-only"):
        write_table({"a": [1]}, tmp_path / "kept.csv")
    assert contents(tmp_path) == {"kept.csv": ""}


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_nothing_behind(tmp_path, name):
    (tmp_path / "old.csv").write_text("old")
    program = (
        "import signal; from cutwise.data.files import replacing\n"
        f"signal.signal(signal.{name}, signal.SIG_DFL)\n"
        f"with replacing('old.csv') as path: path.write_text('half'); signal.raise_signal(signal.{name})"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -signal.Signals[name]
    assert contents(tmp_path) == {"old.csv": "old"}


@pytest.mark.parametrize(("failure", "message"), [(MemoryError(), "not enough memory"), (CutwiseError("no"), "no")])
def test_reports_wait_for_the_rule(tmp_path, monkeypatch, capsys, failure, message):
    def fail(*_):
        raise failure

    monkeypatch.setattr(Rule, "save", fail)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.xlsx").write_text("old")
    assert main(["choose", *CHURN, "--report", "old.xlsx", "--save", "rule.json"]) == 2
    assert message in capsys.readouterr().err
    assert contents(tmp_path) == {"old.xlsx": "old"}


def test_files_already_renamed_are_put_back_if_a_later_one_cannot_be(tmp_path, monkeypatch):
    def replace(path, target):
        if target.name == "locked":
            raise PermissionError(13, "In use")
        os.replace(path, target)  # noqa: PTH105
        return target

    monkeypatch.setattr(Path, "replace", replace)
    for name in ("old", "locked"):
        (tmp_path / name).write_text("old")
    with pytest.raises(CutwiseError, match="In use"), together():
        for name in ("old", "new", "locked"):
            with replacing(tmp_path / name) as temporary:
                temporary.write_text("new")
    assert contents(tmp_path) == {"old": "old", "locked": "old"}


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx", "-"])
def test_no_space_gets_a_plain_error(tmp_path, name):
    program = (
        "import resource, sys, cutwise.cli; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000));"
        "sys.exit(cutwise.cli.main())"
    )
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-B", "-c", program, "table", *CHURN, "--all", "-o", name]
        done = subprocess.run(command, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n"), contents(tmp_path)) == (2, 1, {}), done.stderr
    assert "Free some space" in done.stderr
