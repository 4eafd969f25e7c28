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
from cutwise.report import paper
from cutwise.rule.checking import Check
from cutwise.rule.many import Checks
from cutwise.rule.outcome import Outcome
from cutwise.stats.auc import auc_test, delong_variance
from cutwise.study import Backtest, Choice, Choices, Comparison, Performance, Plan, WhatIf

MOST_TIES = 1000


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Confusion):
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


def _cutoff(choice: Choice) -> dict[str, Any]:
    goal = choice.goal
    return {
        "operator": choice.operator,
        "cutoff": choice.cutoff,
        **({"level": as_level(choice.cutoff, choice.curve.subject.levels)} if choice.curve.subject.levels else {}),
        "positive": choice.curve.subject.classes.positive,
        **choice.confusion.to_dict(),
        "goal": goal and goal.name,
        "goal_value": goal and goal.metric(choice.confusion),
    }


def _performance(each: Performance) -> dict[str, Any]:
    return {
        "name": each.name,
        "rows": _rows(each.curve),
        "auc": each.auc,
        **each.confusion.to_dict(),
        "intervals": each.intervals,
        "own_choice": each.own and _cutoff(each.own),
    }


def _what_if(each: WhatIf) -> dict[str, Any]:
    return {"change": each.change, **_cutoff(each.choice)}


def of_fit(fit: Fit) -> dict[str, Any]:
    return {"label": fit.subject.label, "rows": _rows(fit), "auc": fit.auc, "model": _model(fit), "notes": fit.notes}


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
    }


def _auc(choice: Choice) -> dict[str, Any]:
    error, p = auc_test(choice.curve)
    return {**_fields(choice.auc), "delong_variance": delong_variance(choice.curve), "std_error": error, "p": p}


def of_choice(choice: Choice) -> dict[str, Any]:
    subject = choice.curve.subject
    expected, goal = choice.expected, choice.goal
    on_request = {
        "model": choice.fit and _model(choice.fit),
        "test": choice.on_test and _performance(choice.on_test),
        "segments": list(map(_performance, choice.segments)),
        "other_amounts": list(map(_what_if, choice.other_amounts)),
        "other_capacities": list(map(_what_if, choice.other_capacities)),
        "backtest": choice.backtest and of_backtest(choice.backtest),
        "partial_auc": choice.partial,
        "band": choice.band,
        "calibration": choice.with_calibration and choice.calibration,
        "decision_curve": choice.with_calibration and choice.decision_curve,
    }
    supported = {floor.metric.name: bound for floor, bound in choice.supported_floors.items()}
    return {
        "label": subject.label,
        "score": subject.score,
        "positive": subject.classes.positive,
        "rows": _rows(choice.curve),
        "auc": _auc(choice),
        "average_precision": choice.curve.average_precision,
        "gini": choice.curve.gini,
        "ks": choice.curve.ks,
        "choice": {
            **_cutoff(choice),
            "roc_points": [
                {floor.metric.name: floor.bound, "interval": each} for floor, each in choice.roc_points.items()
            ],
            "criterion": choice.criterion and choice.criterion.description,
            "confidence": choice.criterion and choice.criterion.confidence,
            "prevalence": choice.prevalence,
            "population": dict(zip(COUNTS, choice.confusion.restated.counts, strict=True)),
            "tie_count": len(choice.ties),
            "ties": [{"cutoff": cutoff, "tp": at.tp, "fp": at.fp} for cutoff, at in choice.ties[:MOST_TIES]],
            "intervals": {"cutoff": choice.interval, **choice.intervals},
            "expected": expected
            and goal
            and {**expected.to_dict(), "goal_value": goal.metric(expected), "method": "cross-validation"},
            "nearly_as_good": choice.nearly_as_good,
            "supported_floors": supported,
        },
        "table": of_table(choice.table),
        "alternatives": [_cutoff(each) for each in (choice.habit, *choice.alternatives.values()) if each],
        **{name: part for name, part in on_request.items() if part},
        "methods": paper.of_choice(choice),
        "notes": choice.notes,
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
            }
            for name, choice in comparison.studies.items()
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
        "more_rows": check.more_rows,
        "rule": {
            "score": rule.scorer.column,
            "operator": rule.scorer.operator,
            "cutoff": rule.cutoff,
            "policy": rule.policy.condition(rule.scorer),
            "labels": rule.labels,
        },
        "rows": {"used": check.rows, "left_out": check.left_out},
        "findings": check.findings,
        "observed": check.confusion and check.confusion.to_dict(),
        "tolerance": check.tolerance,
        "shift": check.shift,
        "moves": check.moves,
        "broken_since": check.broken_since,
        "periods": check.periods,
        "notes": check.notes,
    }


def of_checks(found: Checks) -> dict[str, Any]:
    labels = {label: of_check(each) for label, each in found.checks.items()}
    return {"verdict": found.verdict, "summary": found.sentence, "labels": labels}


def of_backtest(backtest: Backtest) -> dict[str, Any]:
    return {name: getattr(backtest, name) for name in ("column", "refitted", "trials", "skipped")}


def _outcome(outcome: Outcome) -> dict[str, Any]:
    found = outcome.flagged.to_dict() | {"reviewed": outcome.reviewed.flagged, "money": outcome.money}
    return found | {"with_perfect_reviews": outcome.resolved}


def of_plan(plan: Plan) -> dict[str, Any]:
    subject, single = plan.curve.subject, plan.single
    pairs = {"expected": plan.expected, "test": plan.test}

    def side(name: str) -> dict[str, Any]:
        others = {part: pair and _outcome(getattr(pair, name)) for part, pair in pairs.items()}
        return _outcome(getattr(plan.here, name)) | others

    on_request: dict[str, Any] = {
        "model": single.fit and _model(single.fit),
        "zones": plan.zones,
        "segments": plan.segments,
    }
    on_request |= {"boundary": plan.boundary, "advantage": plan.advantage}
    return {
        "label": subject.label,
        "score": subject.score,
        "positive": subject.classes.positive,
        "rows": _rows(plan.curve),
        "auc": _auc(single),
        "policy": msgspec.to_builtins(plan.policy),
        "choice": {"criterion": plan.description, "operator": single.operator, "cutoffs": plan.cutoffs, **side("plan")},
        "single": {"cutoff": single.cutoff, **side("single")},
        **{name: part for name, part in on_request.items() if part},
        "methods": paper.of_plan(plan),
        "notes": plan.notes,
    }


def of_choices(found: Choices) -> dict[str, Any]:
    expected: Any = found.expected or [None] * len(found.choices)
    labels = [
        {"label": label, "score": each.curve.subject.score, "rows": _rows(each.curve), "auc": each.curve.auc}
        | {**_cutoff(each), "expected": later, "unmet": found.unmet.get(label)}
        for (label, each), later in zip(found.choices.items(), expected, strict=True)
    ]
    single = found.single and {"cutoff": found.single[0], "goal_value": found.overall(found.single[1])}
    return {
        "criterion": found.description,
        "cutoffs": {str(label): cutoff for label, cutoff in found.cutoffs.items()},
        "labels": labels,
        "auc": found.curves.auc,
        "goal_value": found.overall([each.confusion for each in found.choices.values()]),
        "expected_goal_value": found.expected and found.overall(found.expected),
        "test_goal_value": found.test and found.overall(found.test),
        "single": single,
        "methods": paper.of_choices(found),
        "notes": found.notes,
    }
