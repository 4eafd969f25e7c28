"""Write the manual's reference pages and pictures from the code: `python docs/generate.py`.

The screenshot needs Chromium on the PATH.
"""

import inspect
import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

from matplotlib.figure import Figure
from rich.console import Console

import cutwise
from cutwise.cli.app import make_app
from cutwise.core.goals import CROSSINGS
from cutwise.core.metrics import COUNTS, METRICS
from cutwise.report.glossary import OF_A_MODEL, OF_AN_EXPERIMENT, TERMS, defined
from cutwise.sklearn import CutoffClassifier

DOCS = Path(__file__).parent
GENERATED = "<!-- Written by docs/generate.py. Edit the source, and run that. -->"
MEMBERS = {
    cutwise.Curve: "auc gini ks average_precision fpr tpr precision cutoffs notes at table",
    cutwise.Table: "columns to_pandas to_polars",
    cutwise.Confusion: "fbeta to_dict",
    cutwise.Choice: "cutoff cutoffs sentence confusion here expected money_interval single advantage zones gap "
    "interval nearly_as_good ties criterion in_sample auc intervals roc_points table habit alternatives policy rule "
    "tested "
    "notes report text to_dict metrics to_pandas to_polars",
    cutwise.Study: "segments by on_test",
    cutwise.UpliftChoice: "cutoff here expected everyone over_everyone by_risk over_risk "
    "gain_curve segments rule notes",
    cutwise.Scorecard: "points risks",
    cutwise.UpliftFit: "predict",
    cutwise.Curves: "auc",
    cutwise.Outcome: "resolved reviewed intervals auc money_interval",
    cutwise.Choices: "cutoffs expected single tested rule notes",
    cutwise.Rules: "decide sql check",
    cutwise.Comparison: "studies sentence notes",
    cutwise.RuleComparison: "use",
    cutwise.Fit: "predict by on odds_ratios",
    cutwise.Check: "verdict sentence next_step more_rows broken_since",
    cutwise.Rule: "of load save reading apply decide sql check",
    CutoffClassifier: "fit predict score_samples predict_proba decision_function",
}
SECTIONS = {
    "Curves": "roc roc_by roc_each read Curve Curves Table Confusion",
    "Choosing": "choose Cost Value Choice Study Outcome Choices UpliftChoice backtest Backtest",
    "Statistics": "Interval auc_interval cutoff_interval bootstrap_cutoffs delong_variance partial_auc roc_point "
    "roc_band strata gains Gains two_by_two TwoByTwo sample_size calibration decision_curve compare Comparison",
    "Models and rules": "fit Fit Scorecard UpliftFit Rule Rules Check Checks compare_rules RuleComparison "
    "CutoffClassifier CutoffScorer",
    "Errors": "CutwiseError UnattainableError CutwiseWarning",
}
CALLED = ("Cost", "Value", "Study", "Confusion", "Interval", "CutoffClassifier", "CutoffScorer")


def commands():
    yield "# Commands"
    yield GENERATED
    yield (
        "Results go to standard output; progress and errors to standard error. The exit status is 0, or 2 for bad "
        "input, or 3 when `check` finds a rule broken. Rows without a label or a score are left out and counted. "
        "An option that would have no effect is an error. An option that takes a list may be repeated, or have "
        "commas between its items. `--help` shows a command's common options, and `--help-all` those below."
    )
    for name in ("app", "choose", "fit", "table", "compare", "apply", "check", "sql", "matrix", "sample-size"):
        console = Console(file=io.StringIO(), width=110, color_system=None)
        make_app().help_print([name], console=console)
        lines = (re.sub(r"^[│╭╰]─?|[ ─]*[│╮╯]$", "", line).rstrip() for line in console.file.getvalue().splitlines())
        yield f"## cutwise {name}\n\n```text\n" + "\n".join(lines).strip() + "\n```"


def metrics():
    yield "# Metrics and goals"
    yield GENERATED
    yield (
        "Every metric is an attribute of a confusion matrix, and can be limited with `--at-least` or `--at-most`. One "
        "with a better direction is also a goal. Any F-score is named by its beta, as in `f2` or `f0.5`. An undefined "
        "figure is `None`, NaN in an array, and `null` in JSON. A ratio over zero is infinite, and `null` in JSON too."
    )
    rows = (
        f"| `{name}` | {each.meaning} | {each.better or ''} | {', '.join(f'`{alias}`' for alias in each.aliases)} |"
        for name, each in (METRICS | COUNTS).items()
    )
    yield "\n".join(["| name | meaning | better | also called |", "|---|---|---|---|", *rows])
    yield "## Other goals"
    yield "\n".join(
        [
            "| goal | chooses |",
            "|---|---|",
            *(f"| `{name}` | The cut-off nearest to where {each.where}. |" for name, each in CROSSINGS.items()),
            *(
                f"| `--{each.__name__.lower()}`, `{each.__name__}` | {each.__doc__} |"
                for each in (cutwise.Cost, cutwise.Value)
            ),
            "| `micro_f1` | With many labels, the highest F1 of all of them together. |",
            "| a function | Its highest value. It takes a confusion matrix, as in `lambda at: at.tp - 2 * at.fp`. |",
        ]
    )
    yield (
        "The default, `balance`, is also where accuracy meets the two, since accuracy is their weighted mean. "
        "[Methods](methods.md#ties) says how ties are settled."
    )


def glossary():
    yield "# Glossary"
    yield GENERATED
    yield "A report ends with those of these terms that it uses. [Metrics and goals](metrics.md) has further figures."
    common = defined([*TERMS, "accuracy", "precision", "npv", "fpr", "f1", "youden"], OF_A_MODEL | OF_AN_EXPERIMENT)
    yield "\n".join(["| term | meaning |", "|---|---|", *(f"| **{term}** | {text} |" for term, text in common.items())])


def call(name, function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    return name + re.sub("<function.*?>>? at .*?>", "...", str(inspect.Signature(bare)))


def prose(item):
    text = re.split(r"\n\n>>>", inspect.getdoc(item) or "")[0]
    text = re.sub(r"\n {8}", " ", text)
    return re.sub(r"(?m)^    (\w+):", r"- `\1`:", re.sub(r"(?m)^(Args|Attributes):", r"\1:\n", text)).replace(
        "Args:\n\n", ""
    )


def api():
    yield "# Python API"
    yield GENERATED
    yield "The figures, `cutwise.plot`, are in [Figures and reports](reports.md#single-figures)."
    yield "Every other result has the last six members of [`Choice`](#choice) too."
    for section, names in SECTIONS.items():
        yield f"## {section}"
        for name in names.split():
            module = cutwise.sklearn if name.startswith("Cutoff") else cutwise
            item, full = getattr(module, name), f"{module.__name__}.{name}"
            is_called = inspect.isfunction(item) or name in CALLED
            yield f"### {name}\n\n`{call(full, item) if is_called else full}`\n\n{prose(item)}"
            members = {each: getattr(item, each) for each in MEMBERS.get(item, "").split()}
            rows = [
                f"| `{call(each, member) if callable(member) else each}` | {' '.join(prose(member).split())} |"
                for each, member in members.items()
            ]
            if rows:
                yield "\n".join(["| member | |", "|---|---|", *rows])


def pages():
    return {DOCS / f"{page.__name__}.md": "\n\n".join(page()) + "\n" for page in (commands, metrics, glossary, api)}


def pictures():
    from playwright.sync_api import sync_playwright

    curve = cutwise.fit(cutwise.read(DOCS.parent / "examples/churn.csv"), "churned", ignore=["score", "old_score"])
    half, balance = cutwise.choose(curve, cutoff=0.5), cutwise.choose(curve)
    by_value = cutwise.choose(curve, cutwise.Value(tp=174, fp=-60))
    (images := DOCS / "images").mkdir(exist_ok=True)
    plot = cutwise.plot
    sheets = {
        "half": [(plot.distributions, half), (plot.confusion, half)],
        "trade-off": [(plot.roc, balance), (plot.crossing, balance)],
        "value": [(plot.payoff, by_value), (plot.precision_recall, by_value)],
    }
    for name, panels in sheets.items():
        figure = Figure((9, 5), layout="constrained")
        for (draw, result), axes in zip(panels, figure.subplots(1, 2), strict=True):
            draw(result, axes)
        figure.savefig(images / f"{name}.png", dpi=100)
    command = [sys.executable, "-m", "cutwise", "app", "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_viewport_size({"width": 1440, "height": 990})
            page.goto(server.stdout.readline())
            for link in ("Customers who leave", "Find the optimal cut-off"):
                page.get_by_role("link", name=link).click()
            page.frame_locator("iframe").locator(".scripted #explorer").evaluate(
                "each => scrollTo(0, each.offsetTop + 76)"
            )
            page.screenshot(path=images / "app.png")
        finally:
            server.terminate()


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
    pictures()
