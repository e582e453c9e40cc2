-- dialect: snowflake, databricks
-- given: S(ID, A, B) U(ID, C, D) T(X, Y)

-- == a column qualified by schema and database
create table v as select core.s.a, dw.core.s.b, other.s.a as z from s, other.s
-- expect: S.A > V.A, S.B > V.B, OTHER.S.A > V.Z

-- == a part with a dot in it
-- dialect: snowflake
create table "v.2" as select a as "Mixed Case" from "raw"."a.b"
-- expect: raw."a.b".A > "v.2".Mixed Case

-- == quotes do not keep the case in Databricks
-- dialect: databricks
create table `V` as select `A` as `Total` from `CORE`.S
-- expect: S.A > V.TOTAL

-- == identifier for a table and a column
create table identifier('other.v') as select identifier('a') as z from identifier('dw.core.s')
-- expect: S.A > OTHER.V.Z

-- == an unresolved source leaves the other edges
insert into t select s.a, o.z from s, identifier(:name) o
-- expect: S.A > T.X, !dynamic_name

-- == an unresolved target gives no edge
insert into identifier(?) select a from s
-- expect: !dynamic_name

-- == a template's hole is not taken for a name
insert into t select s.a, o.z from s, raw_{{ env }}.other o, ${db}.core.third
-- expect: S.A > T.X, !dynamic_name

-- == a star over an unknown table keeps the table edge
create table v as select *, a + 1 as z from other
-- expect: OTHER.A > V.Z, !unknown_columns

-- == a column passes through a star over an unknown table
create table v as with c as (select * from other) select p from c
-- expect: OTHER.P > V.P

-- == columns after a star are placed from the end
insert into t select *, p from other
-- expect: OTHER.P > T.Y, !unknown_columns

-- == a renamed column has no known place
-- dialect: snowflake
insert into t select * rename (p as q) from other
-- expect: OTHER > T, !unknown_columns

-- == stars over unknown tables meet by name, as a guess
create table v as select p from (select * from one union all select * from two)
-- expect: ONE.P > V.P?, TWO.P > V.P?

-- == a column that two unknown tables may have is given to neither
create table v as select p from one, two
-- expect: ONE > V, TWO > V, !ambiguous_column

-- == unless the statement shows whose it is
create table v as select p, two.p + 1 as q from one, two
-- expect: TWO.P > V.P, TWO.P > V.Q, ONE > V

-- == a column that no known table has belongs to the unknown one
create table v as select a, p from s, other
-- expect: S.A > V.A, OTHER.P > V.P

-- == a column that two known tables have is ambiguous
create table v as select id, a from s, u
-- expect: S.A > V.A, U > V, !ambiguous_column

-- == a column that a known table lacks is not invented
create table v as select nope, s.missing, a from s
-- expect: S.A > V.A, !unknown_column

-- == an alias over an unknown table is a guess, unless the column is shown to exist
create table v as select p + 1 as q, q * 2 as r, trim(n) as n, n as raw from other
-- expect: OTHER.P > V.Q, OTHER.P > V.R?, OTHER.N > V.N, OTHER.N > V.RAW
