"""A rule as a SQL expression that gives 1, 0, or NULL where the row cannot be scored."""

from cutwise.rule.format import RuleFile
from cutwise.rule.sql.backend import InSql
from cutwise.rule.sql.dialects import find_dialect


def to_sql(rule: RuleFile, dialect: str | None) -> str:
    rows = InSql(find_dialect(dialect))
    return str(rule.policy.flags(rule.scorer, rows, rule.scorer.measure(rows)))
