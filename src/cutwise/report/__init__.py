"""What is shown of each kind of result: its report, its JSON and its main figures."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cutwise.model.fit import Fit
from cutwise.report import (
    backtest,
    check,
    choice,
    comparison,
    fit,
    gains,
    many_labels,
    record,
    rule_comparison,
    two_by_two,
    uplift,
)
from cutwise.report.blocks import Report
from cutwise.rule.checking import Check
from cutwise.rule.many import Checks
from cutwise.study import Backtest, Choice, Choices, Comparison
from cutwise.study.gains_table import Gains
from cutwise.study.rule_comparison import RuleComparison
from cutwise.study.two_by_two import TwoByTwo
from cutwise.study.uplift.choice import UpliftChoice


@dataclass(frozen=True)
class _Views:
    report: Callable[[Any], Report]
    record: Callable[[Any], dict[str, Any]]
    metrics: Callable[[Any], dict[str, Any]]


_VIEWS = {
    Choice: _Views(choice.report, record.of_choice, choice.metrics),
    UpliftChoice: _Views(uplift.report, uplift.record, uplift.metrics),
    Choices: _Views(many_labels.report, record.of_choices, many_labels.metrics),
    Checks: _Views(many_labels.report_of_checks, record.of_checks, many_labels.metrics_of_checks),
    Comparison: _Views(comparison.report, record.of_comparison, comparison.metrics),
    RuleComparison: _Views(rule_comparison.report, rule_comparison.record, rule_comparison.metrics),
    Backtest: _Views(backtest.report, record.of_backtest, backtest.metrics),
    Gains: _Views(gains.report, gains.record, gains.metrics),
    TwoByTwo: _Views(two_by_two.report, two_by_two.record, two_by_two.metrics),
    Fit: _Views(fit.report, record.of_fit, fit.metrics),
    Check: _Views(check.report, record.of_check, check.metrics),
}


def _views(result: object) -> _Views:
    return next(views for kind, views in _VIEWS.items() if isinstance(result, kind))


def of(result: object) -> Report:
    return _views(result).report(result)


def to_dict(result: object) -> dict[str, Any]:
    found: dict[str, Any] = record.plain(_views(result).record(result))
    return found


def metrics(result: object) -> dict[str, float]:
    found = _views(result).metrics(result)
    return {name: float(value) for name, value in found.items() if value is not None and math.isfinite(value)}
