"""Results as the plain data that --json prints: strict JSON, at full precision."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import msgspec
import numpy as np

from cutwise.choice import Choice
from cutwise.core.curve import Curve
from cutwise.core.table import Table
from cutwise.model.fitting import Fit
from cutwise.render.words import methods_paragraph
from cutwise.rule.checking import Check
from cutwise.stats.auc import delong_variance
from cutwise.study import Comparison, Performance, Study, WhatIf

MOST_TIES = 1000


def to_dict(result: Any) -> dict[str, Any]:
    record: dict[str, Any] = _plain(_RECORDS.get(type(result), _fields)(result))
    return record


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    elif is_dataclass(value):
        value = _fields(value)
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _rows(curve: Curve) -> dict[str, Any]:
    subject = curve.subject
    return {
        "used": subject.rows,
        "positives": curve.positives,
        "negatives": curve.negatives,
        "left_out": subject.left_out.total,
        "left_out_by_class": subject.left_out,
    }


def _table(table: Table) -> list[dict[str, Any]]:
    return [{"cutoff": cutoff, **at.to_dict()} for cutoff, at in table]


def _choice(choice: Choice) -> dict[str, Any]:
    goal = choice.goal
    return {
        "operator": choice.operator,
        "cutoff": choice.cutoff,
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
        "own_choice": each.own and _choice(each.own),
    }


def _what_if(each: WhatIf) -> dict[str, Any]:
    return {"change": each.change, **_choice(each.choice)}


def _model(fit: Fit) -> dict[str, Any]:
    return {"terms": fit.terms, "penalised": fit.penalised, "folds": fit.folds, "in_sample_auc": fit.in_sample_auc}


def _auc(study: Study) -> dict[str, Any]:
    return {**_fields(study.auc), "delong_variance": delong_variance(study.curve)}


def _study(study: Study) -> dict[str, Any]:
    choice, subject = study.choice, study.curve.subject
    expected, goal = choice.expected, choice.goal
    on_request = {
        "model": study.fit and _model(study.fit),
        "test": study.on_test and _performance(study.on_test),
        "segments": list(map(_performance, study.segments)),
        "other_amounts": list(map(_what_if, study.other_amounts)),
        "other_capacities": list(map(_what_if, study.other_capacities)),
        "partial_auc": study.partial,
        "band": study.band,
        "calibration": study.with_calibration and study.calibration,
        "decision_curve": study.with_calibration and study.decision_curve,
    }
    supported = {floor.metric.name: bound for floor, bound in study.supported_floors.items()}
    return {
        "label": subject.label,
        "score": subject.score,
        "positive": subject.classes.positive,
        "rows": _rows(study.curve),
        "auc": _auc(study),
        "average_precision": study.curve.average_precision,
        "choice": {
            **_choice(choice),
            "criterion": choice.criterion and choice.criterion.description,
            "confidence": choice.criterion and choice.criterion.confidence,
            "prevalence": choice.prevalence,
            "tie_count": len(choice.ties),
            "ties": [{"cutoff": cutoff, "tp": at.tp, "fp": at.fp} for cutoff, at in choice.ties[:MOST_TIES]],
            "intervals": {"cutoff": choice.interval, **study.intervals},
            "expected": expected
            and goal
            and {**expected.to_dict(), "goal_value": goal.metric(expected), "method": "cross-validation"},
            "nearly_as_good": choice.nearly_as_good,
            "supported_floors": supported,
        },
        "table": _table(study.table),
        "alternatives": [_choice(each) for each in (study.habit, *study.alternatives.values()) if each],
        **{name: part for name, part in on_request.items() if part},
        "methods": methods_paragraph(study),
        "notes": study.notes,
    }


def _comparison(comparison: Comparison) -> dict[str, Any]:
    subject = next(iter(comparison.curves.values())).subject
    return {
        "label": subject.label,
        "positive": subject.classes.positive,
        "by": comparison.by,
        "curves": [
            {"name": name, "rows": _rows(study.curve), "auc": _auc(study), "choice": _choice(study.choice)}
            for name, study in comparison.studies.items()
        ],
        "differences": comparison.differences,
        "methods": methods_paragraph(comparison),
        "notes": comparison.notes,
    }


def _check(check: Check) -> dict[str, Any]:
    rule = check.rule
    return {
        "verdict": check.verdict,
        "summary": check.sentence,
        "more_rows": check.more_rows,
        "rule": {"score": rule.score, "operator": rule.operator, "cutoff": rule.cutoff, "labels": rule.labels},
        "rows": {"used": check.rows, "left_out": check.left_out},
        "findings": check.findings,
        "observed": check.confusion and check.confusion.to_dict(),
        "shift": check.shift,
        "notes": check.notes,
    }


_RECORDS: dict[type, Any] = {Study: _study, Comparison: _comparison, Check: _check}
