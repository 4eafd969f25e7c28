"""Working values: those that a query works out once, names, and then uses many times."""

import re
from collections.abc import Iterable

from cutwise.rule.sql.dialects import Dialect


class Steps:
    """Working values in steps, each of which uses only the table's columns and the values of earlier steps."""

    def __init__(self, dialect: Dialect, columns: Iterable[str]) -> None:
        self.dialect = dialect
        self.prefix = "cutwise_"
        while any(column.lower().startswith(self.prefix) for column in columns):
            self.prefix += "_"
        self.names: dict[str, str] = {}
        """Each value's name by its expression, in the order of their making."""
        self.step_of: dict[str, int] = {}
        """The step, from 1, in which each name gets its value."""

    def named(self, expression: str) -> str:
        """The name that stands for an expression from now on."""
        if expression in self.step_of:
            return expression
        if expression not in self.names:
            used = re.findall(rf"{self.prefix}\d+", expression)
            name = f"{self.prefix}{len(self.names) + 1}"
            self.names[expression] = name
            self.step_of[name] = 1 + max((self.step_of.get(each, 0) for each in used), default=0)
        return self.names[expression]

    def around(self, body: str) -> str:
        """One expression that works out the values and then `body`, where the dialect has `let` or `nests_steps`."""
        if self.dialect.let is None:
            return f"({self.select(body, None)})" if self.names else body
        for expression, name in reversed(self.names.items()):
            body = self.dialect.let.format(name=name, value=expression, body=body)
        return body

    def select(self, columns: str, source: str | None) -> str:
        """A query with a WITH clause for each step. It starts from the table `source`, or from the outer row."""
        clauses = []
        for step in sorted(set(self.step_of.values())):
            values = ",\n".join(f"{each} AS {name}" for each, name in self.names.items() if self.step_of[name] == step)
            query = f"SELECT *,\n{values}\nFROM {source}" if source else f"SELECT\n{values}"
            source = f"{self.prefix}step_{step}"
            clauses.append(f"{source} AS ({query}{self.dialect.fence})")
        start = "WITH " + ",\n".join(clauses) + "\n" if clauses else ""
        return f"{start}SELECT {columns}\nFROM {source}"
