"""A rule as a SQL expression that gives what `apply` adds: 1 or 0, a decision in words, or NULL."""

from cutwise.rule.format import RuleFile
from cutwise.rule.policies import DECISIONS
from cutwise.rule.sql.backend import InSql
from cutwise.rule.sql.dialects import find_dialect


def to_sql(rule: RuleFile, dialect: str | None) -> str:
    rows = InSql(find_dialect(dialect))
    flags = rule.policy.flags(rule.scorer, rows, rule.scorer.measure(rows))
    if not rule.policy.reviews:
        return str(flags)
    cases = " ".join(f"WHEN {code:g} THEN '{name}'" for code, name in DECISIONS.items())
    return f"CASE {flags}\n  {cases} END"
