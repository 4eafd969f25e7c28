"""The rules of many labels, which are saved, applied and checked as one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cutwise.core.errors import CutwiseError
from cutwise.core.text import Grid, counted, listed
from cutwise.core.wording.options import option
from cutwise.data.each import named_matrix
from cutwise.data.frames import as_columns, is_lazy
from cutwise.data.segmenting import By
from cutwise.data.subjects import Clustering
from cutwise.data.timing import Time
from cutwise.rule.checking import Check
from cutwise.rule.deciding import Decisions
from cutwise.rule.format import RuleSet
from cutwise.rule.judging import TOLERANCE, Verdict
from cutwise.rule.policies import Cutoff
from cutwise.rule.rule import Deployable, Rule
from cutwise.rule.sql import to_sql
from cutwise.shown import Shown


@dataclass(frozen=True, repr=False)
class Checks(Shown):
    """Each label's `Check`. They share the risk of a false alarm."""

    checks: dict[str, Check]
    without_a_cutoff: tuple[str, ...]

    def labels(self, verdict: Verdict | None) -> list[str]:
        """Those with this verdict."""
        return [label for label, each in self.checks.items() if each.verdict == verdict]

    @property
    def verdict(self) -> Verdict | None:
        """The worst of the labels' verdicts."""
        worst_first: tuple[Verdict, ...] = ("broken", "too early", "holds")
        return next((each for each in worst_first if self.labels(each)), None)

    @property
    def sentence(self) -> str:
        if self.verdict is None:
            return "These rows have none of the rule's labels, so there is no verdict."
        broken = f"The rule is broken for {listed(self.labels('broken'))}. It" if self.labels("broken") else "The rule"
        early = f", and it is too early to tell for {len(self.labels('too early'))}" if self.labels("too early") else ""
        idle = f" It has no cut-off for {len(self.without_a_cutoff)} more." if self.without_a_cutoff else ""
        return f"{broken} holds for {len(self.labels('holds'))} of {counted(len(self.checks), 'label')}{early}.{idle}"


@dataclass(frozen=True, repr=False)
class Rules(Deployable):
    """A rule for each of many labels. `apply` adds a column `flagged_<label>` for each."""

    terms: RuleSet

    @cached_property
    def parts(self) -> Mapping[Any, Rule]:
        return {label: Rule(each) for label, each in self.terms.rules.items()}

    @property
    def cutoffs(self) -> dict[str, Any]:
        """A dict from label to cut-off. A richer rule has a dict of its own."""
        named = {label: each.policy.named_cutoffs for label, each in self.terms.rules.items()}
        return {label: each.get("cutoff", each) for label, each in named.items()}

    def reading(self, score: str) -> "Rules":
        raise CutwiseError(f"This rule reads a score for each label, so {option('score')} cannot name one.")

    def decide(self, data: Any, **options: Any) -> dict[str, Decisions]:
        """A dict of each label's decisions on a table or a matrix of scores, with `Rule.decide`'s options."""
        columns = data if isinstance(data, Mapping) else self._columns(data)
        return {label: each.decide(columns, **options) for label, each in self.parts.items()}

    def sql(self, dialect: str | None = None, *, table: str | None = None, quoted: bool | None = None) -> str:
        """A list to put after SELECT, with a named expression for each label. The options are those of `Rule.sql`."""
        return to_sql({label: each.terms for label, each in self.parts.items()}, dialect, table, quoted)

    def check(
        self,
        data: Any,
        labels: Any = None,
        *,
        counts: str | None = None,
        weights: str | None = None,
        cluster: Clustering = None,
        time: Time = None,
        horizon: float | None = None,
        period: str | None = None,
        by: By = (),
        treated: str | None = None,
        value: Mapping[str, float] | None = None,
        tolerance: float = TOLERANCE,
    ) -> Checks:
        """Each label's check: on a table that has the scores and the labels, or on a matrix of each.

        The options are those of `Rule.check`.
        """
        if isinstance(labels, str):
            raise CutwiseError("A rule of many labels finds them under their own names. Leave out the label.")
        if labels is not None:
            names = [each.labels.column for each in self.terms.rules.values()]
            data = self._by_name(data, self.inputs) | self._by_name(labels, names)
        source, options = (
            data if is_lazy(data) else self._columns(data),
            (counts, weights, cluster, period, by, tolerance, treated, value, time, horizon),
        )
        rules = {name: each for name, each in self.parts.items() if each.terms.policy != Cutoff(None)}
        checks = {name: each.check_among(len(rules), source, None, *options) for name, each in rules.items()}
        return Checks(checks, tuple(name for name in self.parts if name not in rules))

    @staticmethod
    def _by_name(matrix: Any, names: Sequence[str]) -> dict[str, Any]:
        """A frame's columns if it has these names, and otherwise a matrix's in their order."""
        has_names = set(names) <= set(getattr(matrix, "columns", ()))
        return {name: matrix[name] for name in names} if has_names else named_matrix(matrix, names)

    def _columns(self, data: Any) -> Any:
        return as_columns(
            named_matrix(data, self.inputs) if hasattr(data, "ndim") and not hasattr(data, "columns") else data
        )

    def _display(self) -> tuple[str, Grid]:
        rows = [[label, each.policy.condition(each.scorer)] for label, each in self.terms.rules.items()]
        return f"Rules for {counted(len(rows), 'label')}.", Grid(["label", "flag"], rows, frozenset({0, 1}))
