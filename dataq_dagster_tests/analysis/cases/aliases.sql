-- dialect: snowflake
-- given: S(A, B, C) R(A, D, E)

-- == a join may use an alias of the select list
create table n as select b + 1 as k, k * 2 as m, e from s join r on m = r.d
-- expect: S.B > N.K, S.B > N.M, R.E > N.E, S.B ~ N, R.D ~ N

-- == FLATTEN may use an alias of the select list
create table n as select split(b, ',') as parts, f.value as part from s, lateral flatten(parts) f
-- expect: S.B > N.PARTS, S.B > N.PART

-- == an alias that stands for itself is no column
create table n as select k + 1 as k from s join r on k = r.d
-- expect: R.D ~ N, S > N, !unknown_column

-- == the select list settles which table a shared name means
create table n as select s.a, count(*) as k from s join r on b = d group by a
-- expect: S.A > N.A, S.A ~ N, S.B ~ N, R.D ~ N

-- == after grouping, an alias hides a column that is no key
-- dialect: snowflake, databricks
create table n as select a, sum(b) as c from s group by a having c > 1 order by -c
-- expect: S.A > N.A, S.B > N.C, S.A ~ N, S.B ~ N

-- == inside an aggregate, the column still wins
-- dialect: snowflake, databricks
create table n as select a, sum(b) as c from s group by a having max(c) > 1
-- expect: S.A > N.A, S.B > N.C, S.A ~ N, S.C ~ N

-- == a struct may share its name with its table's alias
-- dialect: databricks
create table n as select b.street as k, b.c from s b
-- expect: S.B > N.K, S.C > N.C
