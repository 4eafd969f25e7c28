"""A rule as SQL that gives the decision which `apply` adds: 1 or 0, a decision in words, or NULL."""

from collections.abc import Mapping
from dataclasses import dataclass

from cutwise.rule.added import AddedNames
from cutwise.rule.format import RuleFile
from cutwise.rule.policies import DECISIONS
from cutwise.rule.sql.backend import InSql
from cutwise.rule.sql.dialects import Dialect, find_dialect
from cutwise.rule.sql.steps import Steps


def to_sql(rules: Mapping[str | None, RuleFile], dialect: str | None, table: str | None, quoted: bool | None) -> str:
    """A query over `table`, or without one what goes after SELECT. A rule that stands alone has the label None."""
    writer = _Writer(find_dialect(dialect), quoted)
    if table is not None:
        return writer.query(rules, table)
    if None in rules:
        return writer.expression(rules[None])
    return ",\n".join(f"{writer.expression(rule)} AS {writer.name(rule, label)}" for label, rule in rules.items())


@dataclass(frozen=True)
class _Writer:
    """Writes rules in one dialect. `quoted` says whether the columns were created with quotes, if that is known."""

    dialect: Dialect
    quoted: bool | None

    @property
    def _names_values_in_expressions(self) -> bool:
        return bool(self.dialect.let) or self.dialect.nests_steps

    def name(self, rule: RuleFile, label: str | None) -> str:
        """The column of decisions, as `apply` calls it."""
        name = AddedNames.of(rule, [], label).decisions
        return self.dialect.identifier(name if self.quoted else self.dialect.folded(name))

    def expression(self, rule: RuleFile) -> str:
        """The decision, with working values if they make it much shorter. A plain one fits anywhere in a query."""
        plain = self._decision(rule, None)
        if not self._names_values_in_expressions or len(plain) <= self.dialect.longest_plain:
            return plain
        steps = Steps(self.dialect, rule.inputs)
        in_steps = steps.around(self._decision(rule, steps))
        return in_steps if 1.5 * len(in_steps) < len(plain) else plain

    def query(self, rules: Mapping[str | None, RuleFile], table: str) -> str:
        """The table's columns and each rule's decision."""
        steps = Steps(self.dialect, [column for rule in rules.values() for column in rule.inputs])
        decisions = []
        for label, rule in rules.items():
            decision = self.expression(rule) if self._names_values_in_expressions else self._decision(rule, steps)
            decisions.append(f"{decision} AS {self.name(rule, label)}")
        own = self.dialect.all_but.format(names=", ".join(steps.names.values())) if steps.names else "*"
        return steps.select(",\n".join([own, *decisions]), self.dialect.table(table))

    def _decision(self, rule: RuleFile, steps: Steps | None) -> str:
        may_be_boolean = set(rule.scores.marks) <= {0, 1}
        rows = InSql(self.dialect, steps, self.quoted, numeric=None if may_be_boolean else rule.scorer.stored_in)
        measure = rule.scorer.measure(rows)
        flags = rule.policy.flags(rule.scorer, rows, measure if measure.guard else rows.kept(measure))
        if not rule.policy.reviews:
            return str(flags)
        cases = " ".join(f"WHEN {code:g} THEN '{name}'" for code, name in DECISIONS.items())
        return f"CASE {flags}\n  {cases} END"
