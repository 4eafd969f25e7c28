"""Results as the plain data that --json prints: strict JSON, at full precision."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import msgspec
import numpy as np

from cutwise.core.curve import Curve
from cutwise.core.metrics import COUNTS, Confusion
from cutwise.core.table import Table
from cutwise.core.text import as_level
from cutwise.model.fit import Fit
from cutwise.model.scorecard import Scorecard
from cutwise.report import card, paper
from cutwise.rule.checking import Check, Segment
from cutwise.rule.many import Checks
from cutwise.rule.outcome import Outcome
from cutwise.rule.policies import Cutoff
from cutwise.stats.auc import auc_test, delong_variance
from cutwise.stats.calibration import decision_curve
from cutwise.study import Backtest, Choice, Choices, Comparison, WhatIf
from cutwise.study.new_data import with_the_same_optimism

MOST_TIES = 1000


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Confusion | Outcome):
        value = value.to_dict()
    elif isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    elif is_dataclass(value):
        value = _fields(value)
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, str):
        return str(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _rows(curve: Curve) -> dict[str, Any]:
    subject = curve.subject
    return {
        "used": subject.rows,
        "positives": curve.positives,
        "negatives": curve.negatives,
        "left_out": subject.left_out.total,
        "left_out_by_class": subject.left_out,
        "cluster": curve.clusters and {"column": ",".join(subject.cluster or ()), "subjects": curve.clusters.count},
    }


def of_table(table: Table) -> list[dict[str, Any]]:
    return [{"cutoff": cutoff, **at.to_dict()} for cutoff, at in table]


def figures(outcome: Outcome) -> dict[str, Any]:
    """The figures of the flags, and those of any reviews and amounts."""
    found = outcome.confusion.to_dict() | {"reviewed": outcome.reviewed.flagged, "money": outcome.money}
    return found | ({"with_perfect_reviews": outcome.resolved} if outcome.passed != outcome.confusion else {})


def _cutoff(choice: Choice) -> dict[str, Any]:
    goal, levels, cutoff = choice.goal, choice.curve.subject.levels, choice.cutoffs.get("cutoff")
    has_one = isinstance(choice.policy, Cutoff)
    return {
        "operator": choice.operator,
        **({"cutoff": cutoff} if has_one else {}),
        **({"level": as_level(cutoff, levels)} if levels and has_one else {}),
        "positive": choice.curve.subject.classes.positive,
        **choice.confusion.to_dict(),
        "goal": goal and goal.name,
        "goal_value": _goal_value(choice, choice.here),
    }


def _goal_value(choice: Choice, outcome: Outcome) -> float | None:
    if choice.goal is None:
        return None
    return choice.goal.metric(outcome.confusion) if choice.recipe.is_simple else choice.figure(outcome)


def _outcome(outcome: Outcome) -> dict[str, Any]:
    """That of a segment or of the test rows."""
    return {
        "name": outcome.name,
        "column": outcome.column,
        "rows": outcome.curve and _rows(outcome.curve),
        "auc": outcome.auc,
        **figures(outcome),
        "intervals": outcome.intervals | ({"money": outcome.money_interval} if outcome.amounts else {}),
        "own_choice": outcome.own and _cutoff(outcome.own),
        **({"single": figures(outcome.single)} if outcome.single else {}),
    }


def _own_segment(choice: Choice, outcome: Outcome) -> dict[str, Any]:
    expected = choice.expected and with_the_same_optimism(
        outcome.confusion, choice.confusion, choice.expected.confusion
    )
    found = {"rows": outcome.rows, "cutoff": choice.cutoffs.get(outcome.name), "confusion": outcome.resolved}
    return _outcome(outcome) | found | {"expected": expected}


def _other_rows(choice: Choice) -> dict[str, Any]:
    by = list(map(_outcome, choice.by))
    own = [_own_segment(choice, each) for each in choice.own_segments]
    found = {
        "test": choice.on_test and _outcome(choice.on_test),
        "segments": own or by,
        "by": own and by,
        "backtest": choice.backtest and of_backtest(choice.backtest),
        "partial_auc": choice.partial,
        "band": choice.band,
        "calibration": choice.with_calibration and choice.calibration,
        "decision_curve": choice.with_calibration and choice.decision_curve,
    }
    return {name: part for name, part in found.items() if part}


def _what_if(each: WhatIf) -> dict[str, Any]:
    return {"change": each.change, **_cutoff(each.choice)}


def of_fit(fit: Fit) -> dict[str, Any]:
    return {
        "label": fit.subject.label,
        "rows": _rows(fit),
        "auc": fit.auc,
        "model": _model(fit),
        "notes": fit.notes,
    } | _added_value(fit)


def _added_value(fit: Fit | None, base: Choice | None = None) -> dict[str, Any]:
    if fit is None or (added := fit.added_value) is None:
        return {}
    found = {name: getattr(added, name) for name in ("columns", "chi2", "df", "p", "auc_difference", "is_useful")}
    found |= {"base_auc": added.base.auc, "base_choice": base and _cutoff(base)}
    return {
        "added_value": found
        | {
            "decision_curve": decision_curve(fit.in_probabilities, prevalence=fit.prevalence),
            "base_decision_curve": decision_curve(added.base.in_probabilities, prevalence=fit.prevalence),
        }
    }


def _follow_up(choice: Choice) -> dict[str, Any]:
    sample, timing = choice.curve.followed, choice.curve.subject.timing
    if not (sample and sample.follow_up and timing):
        return {}
    sizes = dict(zip(("events", "reached", "unknown"), sample.follow_up.sizes(sample.counts), strict=True))
    aucs = [{"horizon": horizon, "auc": auc} for horizon, auc in choice.auc_by_horizon.items()]
    found = {"time": timing.columns, "horizon": timing.horizon, **sizes}
    return {"follow_up": found | {"survival": choice.here.survival, "auc_by_horizon": aucs}}


def _model(fit: Fit) -> dict[str, Any]:
    return {
        "terms": fit.terms,
        "columns": fit.columns,
        "strengths": fit.strengths,
        "dropped": fit.dropped,
        "effects": fit.effects,
        "penalised": fit.penalised,
        "folds": fit.folds.count,
        "repeats": fit.folds.repeats,
        "in_sample_auc": fit.in_sample_auc,
        **({"card": card.record(fit)} if isinstance(fit, Scorecard) else {}),
    }


def _auc(choice: Choice) -> dict[str, Any]:
    error, p = auc_test(choice.curve, choice.auc_method)
    return {**_fields(choice.auc), "delong_variance": delong_variance(choice.curve), "std_error": error, "p": p}


def of_choice(choice: Choice) -> dict[str, Any]:
    subject, expected, test = choice.curve.subject, choice.expected, choice.on_test
    money = {"money": choice.money_interval} if choice.amounts else {}
    rule = {
        **_cutoff(choice),
        **figures(choice.here),
        "cutoffs": choice.cutoffs,
        "criterion": choice.criterion and choice.recipe.description,
        "confidence": choice.confidence,
        "prevalence": choice.prevalence,
        "population": dict(zip(COUNTS, choice.confusion.restated.counts, strict=True)),
        "intervals": {"cutoff": choice.interval, **choice.intervals, **money},
        "expected": expected
        and {**figures(expected), "goal_value": _goal_value(choice, expected), "method": "cross-validation"},
        "test": test and figures(test),
    }
    on_request = {
        "model": choice.fit and _model(choice.fit),
        "other_amounts": list(map(_what_if, choice.other_amounts)),
        "other_capacities": list(map(_what_if, choice.other_capacities)),
        "single": (choice.why_single or not choice.recipe.is_simple) and _single(choice),
        **{name: getattr(choice, name) for name in ("advantage", "zones", "boundary", "gap")},
    }
    is_simple = choice.recipe.is_simple
    alternatives = filter(None, (choice.habit, *choice.alternatives.values())) if is_simple else ()
    return {
        "label": subject.label,
        "score": subject.score,
        "positive": subject.classes.positive,
        "rows": _rows(choice.curve),
        "auc": _auc(choice),
        **{name: getattr(choice.curve, name) for name in ("average_precision", "gini", "ks")},
        "policy": msgspec.to_builtins(choice.policy),
        "choice": rule | (_around_the_cutoff(choice) if is_simple else {}),
        "table": of_table(choice.table),
        "alternatives": list(map(_cutoff, alternatives)),
        **{name: part for name, part in on_request.items() if part},
        **_other_rows(choice),
        **_follow_up(choice),
        **_added_value(choice.fit, choice.without_added),
        "methods": paper.of_choice(choice),
        "notes": choice.notes,
    }


def _around_the_cutoff(choice: Choice) -> dict[str, Any]:
    return {
        "roc_points": [{floor.metric.name: floor.bound, "interval": each} for floor, each in choice.roc_points.items()],
        "tie_count": len(choice.ties),
        "ties": [{"cutoff": cutoff, "tp": at.tp, "fp": at.fp} for cutoff, at in choice.ties[:MOST_TIES]],
        "nearly_as_good": choice.nearly_as_good,
        "supported_floors": {floor.metric.name: bound for floor, bound in choice.supported_floors.items()},
    }


def _single(choice: Choice) -> dict[str, Any]:
    single, test = choice.single, choice.on_test
    others = {"expected": single.expected, "test": test and (test.single or test)}
    return {"cutoff": single.cutoff, **figures(single.here)} | {
        name: each and figures(each) for name, each in others.items()
    }


def of_comparison(comparison: Comparison) -> dict[str, Any]:
    subject = next(iter(comparison.curves.values())).subject
    return {
        "label": subject.label,
        "positive": subject.classes.positive,
        "by": comparison.by,
        "curves": [
            {
                "name": name,
                "rows": _rows(choice.curve),
                "auc": _auc(choice),
                "choice": _cutoff(choice) | {"intervals": choice.intervals},
                **({"cutoffs": rule.cutoffs, "zones": rule.zones} if rule.zones else {}),
                **({"segments": list(map(_outcome, rule.by))} if rule.by else {}),
            }
            for name, choice in comparison.studies.items()
            for rule in [comparison.rules[name]]
        ],
        **{name: getattr(comparison, name) for name in ("differences", "all_equal", "reference", "contrasts")},
        "methods": paper.of_comparison(comparison),
        "notes": comparison.notes,
    }


def of_check(check: Check) -> dict[str, Any]:
    rule = check.rule
    return {
        "verdict": check.verdict,
        "summary": check.sentence,
        "next_step": check.next_step,
        "more_rows": check.more_rows,
        **{name: getattr(check, name) for name in ("auc", "are_own_rows", "only", "looks_like_a_campaign")},
        "rule": {
            "score": rule.scorer.column,
            "operator": rule.scorer.operator,
            "cutoff": rule.cutoff,
            "policy": rule.policy.condition(rule.scorer),
            "labels": rule.labels,
            "made": rule.made and rule.made.isoformat(),
        },
        "rows": {"used": check.rows, "left_out": check.left_out},
        "findings": check.findings,
        "observed": check.confusion and check.confusion.to_dict(),
        "tolerance": check.tolerance,
        "shift": check.shift,
        "moves": check.moves,
        "broken_since": check.broken_since,
        "periods": check.periods,
        **({"campaign": check.campaign} if check.campaign else {}),
        **({"segments": list(map(_checked_segment, check.segments))} if check.segments else {}),
        "notes": check.notes,
    }


def _checked_segment(segment: Segment) -> dict[str, Any]:
    about, outcome = {name: getattr(segment, name) for name in ("column", "name", "rows", "flag_rate")}, segment.outcome
    return about if outcome is None else figures(outcome) | {"intervals": outcome.intervals} | about


def of_checks(found: Checks) -> dict[str, Any]:
    labels = {label: of_check(each) for label, each in found.checks.items()}
    return {"verdict": found.verdict, "summary": found.sentence, "labels": labels}


def of_backtest(backtest: Backtest) -> dict[str, Any]:
    named = ("period", "past_rows", "rows", "cutoff", "cutoffs", "intervals", "verdict", "missed", "shortfalls")
    trials = [
        {name: getattr(each, name) for name in named}
        | {"expected": figures(each.expected), "confusion": figures(each.outcome)}
        | ({"single": figures(each.outcome.single)} if each.outcome.single else {})
        for each in backtest.trials
    ]
    return {"column": backtest.column, "refitted": backtest.refitted, "trials": trials, "skipped": backtest.skipped}


def of_choices(found: Choices) -> dict[str, Any]:
    expected: Any = found.expected or [None] * len(found.choices)
    labels = [
        {"label": label, "score": each.curve.subject.score, "rows": _rows(each.curve), "auc": each.curve.auc}
        | {**_cutoff(each), **figures(each.here), "intervals": each.intervals if later else None}
        | {"expected": later, "unmet": found.unmet.get(label), **_other_rows(each)}
        for (label, each), later in zip(found.choices.items(), expected, strict=True)
    ]
    single = found.single and {"cutoff": found.single[0], "goal_value": found.overall(found.single[1])}
    return {
        "criterion": found.description,
        "cutoffs": {str(label): cutoff for label, cutoff in found.cutoffs.items()},
        "labels": labels,
        "auc": found.curves.auc,
        "goal_value": found.overall(found.here),
        "expected_goal_value": found.expected and found.overall(found.expected),
        "test_goal_value": found.test and found.overall(found.test),
        "single": single,
        **{name: parts for name in ("segments", "by", "test", "backtest") if (parts := _of_each_label(labels, name))},
        "methods": paper.of_choices(found),
        "notes": found.notes,
    }


def _of_each_label(labels: list[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    """A part of every label's record, moved into one list."""
    parts = ((each["label"], each.pop(key, [])) for each in labels)
    return [{"label": label} | each for label, part in parts for each in (part if isinstance(part, list) else [part])]
