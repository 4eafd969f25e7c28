"""The tables of a clinical paper, in a journal's words. Each takes the rules of one or more markers, by name."""

from collections.abc import Iterator, Mapping

from cutwise.core.metrics import METRICS
from cutwise.core.text import exactly
from cutwise.report import paper, words
from cutwise.report.blocks import Cell, Column, Row, Table
from cutwise.rule.outcome import TEST_RESULTS, Outcome
from cutwise.rule.policies import FLAG, REVIEW
from cutwise.study import Choice, Comparison

ACCURACY = ("sensitivity", "specificity", "precision", "npv", "lr_positive", "lr_negative", "accuracy")


def title_of(metric: str) -> str:
    return "PPV" if metric == "precision" else words.capitalised(METRICS[metric].title)


def of_choice(choice: Choice) -> Iterator[Table]:
    test = choice.on_test
    outcomes = {"Development": choice.here, "Test": test} if test else {"": choice.here}
    yield counts(outcomes, "set", has_grey_zone=choice.policy.reviews)
    yield from zones("paper_zones", {"": choice})
    yield _accuracy(choice)
    yield from subgroups({"": choice})
    if choice.fit and choice.fit.odds_ratios:
        columns = [Column("term", "term"), Column("odds_ratio", "odds ratio (95% CI)", "ratio", interval="both")]
        columns += [Column("p", "p", "p"), Column("estimate", "coefficient per unit", "coefficient")]
        terms = ((each.for_its_step, each.estimate) for each in choice.fit.terms[1:])
        rows = [Row([odds.name, odds.ratio, odds.p, estimate]) for odds, estimate in terms if odds]
        yield Table("paper_odds_ratios", columns, rows)


def of_comparison(comparison: Comparison) -> Iterator[Table]:
    title = comparison.by or "marker"
    columns = [Column("name", title), Column("rows", "n", "count"), Column("auc", "AUC", "index", interval="both")]
    rows = [Row([name, each.curve.subject.rows, each.auc]) for name, each in comparison.studies.items()]
    yield Table("paper_curves", columns, rows)
    if comparison.has_markers or comparison.grey_zone:
        outcomes = {name: each.here for name, each in comparison.rules.items()}
        yield counts(outcomes, title, has_grey_zone=bool(comparison.grey_zone))


def _under_names(name: str, title: str, columns: list[Column], rows: Mapping[str, list[list[Cell]]]) -> Table:
    """A table whose rows stand in groups. A single group without a name gets no column for it."""
    first = Column("name", title, shown="nowhere" if list(rows) == [""] else "everywhere")
    return Table(name, [first, *columns], [Row([group, *cells]) for group, own in rows.items() for cells in own])


def counts(outcomes: Mapping[str, Outcome], title: str, *, has_grey_zone: bool) -> Table:
    """The test results against the true outcomes, as STARD asks for. With follow-up times they are the real counts."""
    is_followed = any(each.followed_by_decision for each in outcomes.values())
    columns = [Column("result", "result"), Column("positives", "with the outcome", "count")]
    columns += [Column("negatives", "without the outcome", "count")]
    columns += [Column("censored", "censored", "count", shown="everywhere" if is_followed else "nowhere")]

    def rows(outcome: Outcome) -> list[list[Cell]]:
        at, grey, passed = outcome.confusion, outcome.reviewed, outcome.passed
        found = {FLAG: (at.tp, at.fp, 0), REVIEW: (grey.tp, grey.fp, 0), 0.0: (passed.fn, passed.tn, 0)}
        if is_followed:
            groups = outcome.followed_by_decision.items()
            found = dict.fromkeys(found, (0, 0, 0))
            found |= {code: each.follow_up.sizes(each.counts) for code, each in groups if each.follow_up}
        named = {TEST_RESULTS[code]: each for code, each in found.items() if code != REVIEW or has_grey_zone}
        named["total"] = tuple(map(sum, zip(*found.values(), strict=True)))  # type: ignore[assignment]
        return [[words.capitalised(name), *each, sum(each)] for name, each in named.items()]

    columns.append(Column("total", "total", "count"))
    return _under_names("paper_counts", title, columns, {name: rows(each) for name, each in outcomes.items()})


def zones(name: str, rules: Mapping[str, Choice]) -> Iterator[Table]:
    columns = [
        Column("zone", "zone"),
        Column("share", "share of rows", "share", interval="both", spelt_out="share of observations"),
        Column("risk", "risk", "share", interval="both"),
        Column("likelihood_ratio", "LR", "ratio", interval="both", spelt_out="likelihood ratio", shown="full"),
    ]
    rows: dict[str, list[list[Cell]]] = {
        marker: [
            [words.capitalised(title.replace(" zone (", " (")), each.share, each.risk, each.likelihood_ratio]
            for title, each in zip(paper.zone_names(rule), rule.zones, strict=False)
        ]
        for marker, rule in rules.items()
    }
    if any(rows.values()):
        yield _under_names(name, "marker", columns, rows)


def _accuracy(choice: Choice) -> Table:
    expected, test = choice.expected, choice.on_test
    columns = [
        Column("figure", ""),
        Column("value", "development set" if test else "estimate", None, interval="both"),
        Column("expected", "corrected", None, shown="everywhere" if expected else "nowhere"),
        Column("test", "test set", None, interval="both", shown="everywhere" if test else "nowhere"),
    ]
    rows = [Row(["AUC", choice.auc, "", test.auc if test else ""], kind="index")]
    for metric in (METRICS[name] for name in ACCURACY):
        others = metric(expected.confusion) if expected else "", test.intervals.get(metric.name) if test else ""
        rows.append(Row([title_of(metric.name), choice.intervals.get(metric.name), *others], kind=metric.scale))
    if choice.amounts:
        money = choice.money_interval, expected.money if expected else "", test.money_interval if test else ""
        rows.append(Row([f"Total {choice.amounts.kind}", *money], kind="count"))
    return Table("paper_accuracy", columns, rows)


def subgroups(rules: Mapping[str, Choice]) -> Iterator[Table]:
    first = next(iter(rules.values()))
    columns = [
        Column("subgroup", "subgroup"),
        Column("rows", "n", "count"),
        Column("cutoff", "cut-off", shown="everywhere" if first.own_segments and first.cutoffs else "nowhere"),
        Column("auc", "AUC", "index", interval="both", shown="full"),
        *(Column(name, title_of(name), "share", interval="both", short=name[:4]) for name in ACCURACY[:2]),
        *(Column(name, title_of(name), "share", shown="full") for name in ACCURACY[2:4]),
        Column(
            "grey",
            "grey",
            "share",
            spelt_out="in the grey zone",
            shown="everywhere" if first.policy.reviews else "nowhere",
        ),
    ]

    def cells(rule: Choice, each: Outcome) -> list[Cell]:
        own = rule.cutoffs.get(each.name) if each in rule.own_segments else {}
        cutoff = " and ".join(map(exactly, own.values() if isinstance(own, dict) else [own]))
        shares = [
            *map(each.interval_for, ACCURACY[:2]),
            *(getattr(each.counts_for(name), name) for name in ACCURACY[2:4]),
        ]
        return [f"{each.column}: {each.name}", each.rows, cutoff, each.auc, *shares, each.reviewed.flag_rate]

    rows = {name: [cells(rule, each) for each in (*rule.own_segments, *rule.by)] for name, rule in rules.items()}
    if any(rows.values()):
        yield _under_names("paper_subgroups", "marker", columns, rows)
