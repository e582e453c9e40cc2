"""Seeded queries over integer columns that mean the same in Snowflake and DuckDB."""

from itertools import count
from random import Random

TABLES = {"S": ["ID", "A", "B"], "U": ["ID", "C", "D"], "W": ["A", "C", "E"]}


class QueryMaker:
    def __init__(self, seed):
        self.random = Random(seed)
        self.numbers = count()
        self.relations = dict(TABLES)

    def query(self):
        """A query, and the names of its columns. Some of its CTEs take the name of a table."""
        ctes = []
        for name in self.random.sample(["S", "U", "P", "Q"], self.random.randint(0, 2)):
            sql, columns = self._select(depth=1)
            ctes.append(f"{name} as ({sql})")
            self.relations[name] = columns
        sql, columns = self._union() if self.random.random() < 0.25 else self._select(depth=2)
        return f"with {', '.join(ctes)} {sql}" if ctes else sql, columns

    def _union(self):
        (left, names), (right, others) = self._select(depth=1), self._select(depth=1)
        if len(names) == len(others):
            return f"({left}) union all ({right})", names
        return f"({left}) union all by name ({right})", list(dict.fromkeys(names + others))

    def _select(self, depth):
        source, references, starred = self._from(depth)
        where = f" where {self._condition(references)}" if self.random.random() < 0.3 else ""
        form = self.random.choice(["plain", "plain", "grouped", "star"])
        if form == "star" and len(set(starred)) == len(starred) > 1:
            return self._star(starred, references, f" from {source}{where}")
        names = self.random.sample(["ID", "A", "B", "C", "X", "Y"], self.random.randint(2, 3))
        if form == "grouped":
            values = [self.random.choice(references), *(f"sum({self._value(references)})" for _ in names[1:])]
            tail = f" group by {self.random.choice(['1', 'all', values[0]])}"
        else:
            values = [self._item(references) for _ in names]
            tail = f" qualify {self._window(references)} > 1" if self.random.random() < 0.1 else ""
        if form == "plain" and "select" not in values[0] and self.random.random() < 0.3:
            names[0] = self._fresh("L")
            values[-1] = f"{names[0]} + {self.random.choice(references)}"  # a lateral alias
        items = ", ".join(f"{value} as {name}" for value, name in zip(values, names, strict=True))
        return f"select {items} from {source}{where}{tail}", names

    def _star(self, names, references, rest):
        name, new = self.random.choice(names), self._fresh("N")
        clause, columns = self.random.choice(
            [
                ("", names),
                (f"exclude ({name})", [other for other in names if other != name]),
                (f"replace ({self._value(references)} as {name})", names),
                (f"rename ({name} as {new})", [new if other == name else other for other in names]),
            ]
        )
        return f"select * {clause}{rest}", columns

    def _from(self, depth):
        """A FROM clause, the references that it allows, and the names that a star gives."""
        left, references, names = self._source(depth)
        if self.random.random() < 0.5:
            return left, references + names, names
        right, more, others = self._source(depth)
        kind = self.random.choice(["inner", "left", "right", "full"])
        shared = [name for name in names if name in others]
        if shared and self.random.random() < 0.5:
            on, starred = f"using ({shared[0]})", names + [name for name in others if name != shared[0]]
        else:
            on, starred = f"on {self.random.choice(references)} = {self.random.choice(more)}", names + others
        bare = [name for name in starred if starred.count(name) == 1]
        return f"{left} {kind} join {right} {on}", references + more + bare, starred

    def _source(self, depth):
        alias = self._fresh("T")
        if depth and self.random.random() < 0.4:
            sql, names = self._select(depth - 1)
            relation = f"({sql})"
        else:
            relation, names = self.random.choice(list(self.relations.items()))
        return f"{relation} {alias}", [f"{alias}.{name}" for name in names], list(names)

    def _item(self, references):
        return self.random.choice([self._value, self._value, self._value, self._window, self._scalar])(references)

    def _value(self, references):
        forms = ["{0}", "{0}", "{0} + {1}", "coalesce({0}, {1})", "case when {0} > 2 then {1} else {2} end"]
        return self.random.choice(forms).format(*self.random.choices(references, k=3))

    def _window(self, references):
        forms = ["sum({0}) over (partition by {1})", "rank() over (partition by {0} order by {1})"]
        return self.random.choice(forms).format(*self.random.choices(references, k=2))

    def _scalar(self, references):
        source, inner, _ = self._source(depth=0)
        outer = self.random.choice([reference for reference in references if "." in reference])
        return f"(select max({self.random.choice(inner)}) from {source} where {self.random.choice(inner)} = {outer})"

    def _condition(self, references):
        source, inner, _ = self._source(depth=0)
        outer = self.random.choice([reference for reference in references if "." in reference])
        forms = ["{0} > 1", "{0} in (select {1} from {2})", "exists (select * from {2} where {1} > {0})"]
        return self.random.choice(forms).format(outer, self.random.choice(inner), source)

    def _fresh(self, stem):
        return f"{stem}{next(self.numbers)}"
