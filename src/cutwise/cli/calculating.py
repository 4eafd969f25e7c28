"""The commands that need no file. Their docstrings are the help."""

import math
from dataclasses import asdict

from cutwise.cli.console import as_json_text
from cutwise.cli.options import Output
from cutwise.cli.outputs import deliver, plan, show
from cutwise.stats import sizes
from cutwise.study.two_by_two import two_by_two


def matrix(*, tp: int, fp: int, fn: int, tn: int, prevalence: float | None = None, output: Output = Output()) -> None:
    """Give every figure of a 2x2 table, with intervals.

    cutwise matrix --tp 45 --fp 10 --fn 5 --tn 90

    Args:
        tp: The positives that the test finds.
        fp: The negatives that the test flags.
        fn: The positives that the test misses.
        tn: The negatives that the test leaves alone.
        prevalence: Give PPV and NPV for a population with this share of positives.
    """
    plan(output, None, ())
    show(
        deliver(two_by_two(tp=tp, fp=fp, fn=fn, tn=tn, prevalence=prevalence), output, None, lambda stage: None), output
    )


def sample_size(
    *,
    auc: float | None = None,
    power: float = 0.8,
    alpha: float = 0.05,
    negatives_per_positive: float = 1,
    sensitivity: float | None = None,
    specificity: float | None = None,
    margin: float | None = None,
    prevalence: float | None = None,
    json: bool = False,
) -> None:
    """Say how many rows it takes to show an AUC above 0.5, or to pin down a sensitivity or specificity.

    cutwise sample-size --auc 0.75
    cutwise sample-size --sensitivity 0.9 --margin 0.05 --prevalence 0.2

    Args:
        auc: The AUC that the score is expected to have.
        power: The chance of showing it; 0.8 by default.
        alpha: The two-sided significance level; 0.05 by default.
        negatives_per_positive: How many negatives there will be for each positive; 1 by default.
        sensitivity: In place of --auc, the sensitivity that is expected.
        specificity: The specificity that is expected.
        margin: How far the 95% interval may reach on each side, as in 0.05.
        prevalence: The share of positives, to give the total to recruit.
        json: Print JSON instead of text.
    """
    for_auc = {"power": power, "alpha": alpha, "negatives_per_positive": negatives_per_positive}
    size = sizes.sample_size(
        auc, **for_auc, sensitivity=sensitivity, specificity=specificity, margin=margin, prevalence=prevalence
    )
    classes = {"positives": size.positives, "negatives": size.negatives}
    needed = " and ".join(f"{math.ceil(count):,} {name}" for name, count in classes.items() if count)
    total = f", which takes about {math.ceil(size.total):,} rows in all" if size.total else ""
    found = {name: each for name, each in asdict(size).items() if each is not None}
    print(as_json_text(found) if json else f"{needed} are needed{total}.")
