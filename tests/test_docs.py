"""Every example in the README and the manual runs, and prints what the page says that it does."""

import doctest
import re
import shlex
import shutil

import generate
import matplotlib.pyplot as plt
import pytest
from conftest import ROOT

from cutwise.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [each for each in PAGES if EXAMPLE.search(each.read_text("utf-8"))], ids=lambda each: each.name
)
def test_examples(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    namespace = {}
    for language, code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, namespace)
        else:
            for line in re.findall(r"(?:^| )cutwise (.*)", code.replace("\\\n", ""), re.MULTILINE):
                assert main(shlex.split(line, comments=True)) == 0, line
        printed = capsys.readouterr().out
        assert not shown or doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed
    plt.close("all")


def test_the_generated_pages_are_current():
    for path, text in generate.pages().items():
        assert path.read_text("utf-8") == text, "Run docs/generate.py."


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], anchor
