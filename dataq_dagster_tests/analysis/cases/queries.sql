-- dialect: snowflake, databricks
-- given: S(ID, A, B) U(ID, C, D)

-- == an inner CTE shadows an outer one, and both shadow the table
create table t as with s as (select c as a from u)
select o.a, i.a as inner_a from s o, (with s as (select b as a from core.s) select a from s) i
-- expect: U.C > T.A, S.B > T.INNER_A

-- == a CTE reads the table whose name it takes
create table t as with s as (select a from s union all select c from u) select a from s
-- expect: S.A > T.A, U.C > T.A

-- == recursion carries a value from column to column
create table t as with recursive r (p, q, z) as (select id, a, b from s union all select q, z, 0 from r) select p from r
-- expect: S.ID > T.P, S.A > T.P, S.B > T.P

-- == a CTE that nothing reads gives a table edge alone
create table t as with unused as (select c from u where d > 0) select a from s
-- expect: S.A > T.A, U > T

-- == the right side of except only takes rows away
create table t as select a from s except select c from u
-- expect: S.A > T.A, U.C ~ T

-- == both sides of intersect arrive
create table t as (select a from s) intersect (select c from u) order by 1
-- expect: S.A > T.A, U.C > T.A, S.A ~ T, U.C ~ T

-- == a qualified star
create table t as select u.*, a from s cross join u
-- expect: U.ID > T.ID, U.C > T.C, U.D > T.D, S.A > T.A

-- == a star by pattern
-- dialect: snowflake
create table t as select * ilike '%d' from u
-- expect: U.ID > T.ID, U.D > T.D

-- == a star inside a function, and count of rows
create table t as select hash(*) as digest, count(*) over () as n from s
-- expect: S.ID > T.DIGEST, S.A > T.DIGEST, S.B > T.DIGEST

-- == using takes its key from the side that is kept
create table t as select id as kept_left from s left join u using (id);
create table v as select id as kept_right from s right join u using (id)
-- expect: S.ID > T.KEPT_LEFT, S.ID ~ T, U.ID ~ T, U.ID > V.KEPT_RIGHT, S.ID ~ V, U.ID ~ V

-- == a semi join adds no column
-- dialect: databricks
create table t as select * from s left semi join u on s.id = u.c
-- expect: S.ID > T.ID, S.A > T.A, S.B > T.B, S.ID ~ T, U.C ~ T

-- == a join in parentheses, joined in turn
create table t as select x.a, d from s x left join (u join (select b from s) y on u.c = y.b) on x.id = u.id
-- expect: S.A > T.A, U.D > T.D, U.C ~ T, S.B ~ T, S.ID ~ T, U.ID ~ T

-- == an asof join
-- dialect: snowflake
create table t as select d from s asof join u match_condition (a >= c) on s.id = u.id
-- expect: U.D > T.D, S.A ~ T, U.C ~ T, S.ID ~ T, U.ID ~ T

-- == a lateral subquery
create table t as select z from s, lateral (select c + a as z from u where d = b)
-- expect: U.C > T.Z, S.A > T.Z, U.D ~ T, S.B ~ T

-- == where sees an alias in Snowflake
-- dialect: snowflake
create table t as select a + 1 as z from s where z > 0
-- expect: S.A > T.Z, S.A ~ T

-- == group by prefers a column, and order by an alias
create table t as select max(b) as a from s group by a;
create table v as select b as a from s order by a
-- expect: S.B > T.A, S.A ~ T, S.B > V.A, S.B ~ V

-- == group by all leaves out aggregates, also by way of an alias
create table t as select a, sum(b) as total, total * 2 as twice from s group by all
-- expect: S.A > T.A, S.B > T.TOTAL, S.B > T.TWICE, S.A ~ T

-- == rollup and having
create table t as select count(*) as n from s group by rollup (id, a) having max(b) > 0
-- expect: S.ID ~ T, S.A ~ T, S.B ~ T

-- == a named window
-- dialect: databricks
create table t as select sum(a) over w as running from s window w as (partition by id order by b)
-- expect: S.A > T.RUNNING, S.ID > T.RUNNING, S.B > T.RUNNING

-- == a window that only filters
create table t as select a from (select a, row_number() over (partition by id order by b) as n from s) where n = 1
-- expect: S.A > T.A, S.ID ~ T, S.B ~ T

-- == a correlated subquery's where is indirect
create table t as select (select max(c) from u where u.id = s.id) + a as z from s
-- expect: U.C > T.Z, S.A > T.Z, U.ID ~ T, S.ID ~ T

-- == in reads its subquery's column, and exists does not
create table t as select a from s where b in (select c from u) and exists (select d from u)
-- expect: S.A > T.A, S.B ~ T, U.C ~ T

-- == a lambda's parameter is no column
create table t as select transform(a, b -> b + id) as z from s
-- expect: S.A > T.Z, S.ID > T.Z

-- == every argument of a call counts
-- dialect: databricks
create table t as select named_struct(a, b) as z from s
-- expect: S.A > T.Z, S.B > T.Z

-- == units of time are no columns
-- given: nothing
create table t as select dateadd(day, 1, a) as x, timestampdiff(hour, b, c) as y, a + interval '1 day' z from s
-- expect: S.A > T.X, S.B > T.Y, S.C > T.Y, S.A > T.Z

-- == nor are sequences and bare functions
-- dialect: snowflake
-- given: nothing
create table t as select ids.nextval as id, current_role as who, date_trunc(month, a) as x, last_day(b, week) as y from s
-- expect: S.A > T.X, S.B > T.Y

-- == flatten of flatten
-- dialect: snowflake
create table t as select g.value:sku::string as sku, f.index as n
from s, lateral flatten(input => a:lines, outer => true) f, table(flatten(f.value:items)) g
-- expect: S.A > T.SKU, S.A > T.N

-- == split to table, and a generator
-- dialect: snowflake
create table t as select p.value as part, seq4() as n from s, table(split_to_table(a, ',')) p, table(generator(rowcount => 3))
-- expect: S.A > T.PART

-- == a table function of the user's is a guess
-- dialect: snowflake
create table t as select f.score from s, table(util.rate(a) over (partition by id)) f
-- expect: S.A > T.SCORE?, S.ID > T.SCORE?

-- == a table given to a table function is a source
-- dialect: snowflake
create table t as select forecast from table(model!forecast(input_data => table(core.u)))
-- expect: U.ID > T.FORECAST?, U.C > T.FORECAST?, U.D > T.FORECAST?

-- == a table function with no column for an argument hides its source
-- dialect: snowflake
create table t as select a from table(result_scan(last_query_id()))
-- expect: !hidden_source

-- == explode of an array, and of a map
-- dialect: databricks
create table t as select posexplode(a) from s;
create table v as select key, value from s lateral view outer explode(b) m
-- expect: S.A > T.POS, S.A > T.COL, S.B > V.KEY, S.B > V.VALUE

-- == stack and inline keep their columns apart
-- dialect: databricks
create table t as select stack(2, 'first', a, 'second', b) as (label, amount) from s;
create table v as select p, q from u lateral view inline(arrays_zip(c, d)) z as p, q
-- expect: S.A > T.AMOUNT, S.B > T.AMOUNT, U.C > V.P, U.D > V.Q

-- == a join after a lateral view
-- dialect: databricks
create table t as select c from s lateral view explode(a) e as item join u on u.id = e.item
-- expect: U.C > T.C, U.ID ~ T, S.A ~ T

-- == variant paths
create table t as select a:order.from[0]::int as x from s
-- expect: S.A > T.X

-- == a struct's star
-- dialect: databricks
create table t as select lat from (select a.* from s)
-- expect: S.A > T.LAT

-- == a pivot's columns, by alias
-- dialect: snowflake
create table t as select * from s pivot (sum(b) for a in ('x', 'y')) as p (k, first, second)
-- expect: S.ID > T.K, S.B > T.FIRST, S.B > T.SECOND, S.A ~ T, S.ID ~ T

-- == a pivot's columns, by value
-- dialect: snowflake
create table t as select "'x'" as x from s pivot (sum(b) for a in ('x', 'y'))
-- expect: S.B > T.X, S.A ~ T, S.ID ~ T

-- == a pivot with two measures
-- dialect: databricks
create table t as select * from s pivot (sum(b) as total, max(id) as latest for a in ('x'))
-- expect: S.B > T.X_TOTAL, S.ID > T.X_LATEST, S.A ~ T

-- == a dynamic pivot's columns are not known
-- dialect: snowflake
create table t as select * from s pivot (sum(b) for a in (any))
-- expect: S.ID > T.ID, S.ID ~ T, S.A ~ T, !unknown_columns

-- == unpivot
create table t as select * from s unpivot (amount for label in (a, b))
-- expect: S.ID > T.ID, S.A > T.AMOUNT, S.B > T.AMOUNT, S.A > T.LABEL, S.B > T.LABEL

-- == unpivot of pairs
-- dialect: databricks
-- given: S(A, B, C, D)
create table t as select p, q from s unpivot ((p, q) for label in ((a, b) as one, (c, d) as two))
-- expect: S.A > T.P, S.C > T.P, S.B > T.Q, S.D > T.Q

-- == match recognize, then a join
-- dialect: snowflake
create table t as select peak, c from s
match_recognize (partition by id order by a measures max(up.b) as peak pattern (up+) define up as b > lag(b)) m
join u on m.id = u.id
-- expect: S.B > T.PEAK, U.C > T.C, S.ID ~ T, S.A ~ T, S.B ~ T, U.ID ~ T

-- == connect by
-- dialect: snowflake
create table t as select a, level as depth from s start with b is null connect by b = prior id
-- expect: S.A > T.A, S.B ~ T, S.ID ~ T

-- == time travel in Snowflake
-- dialect: snowflake
create table t as select x.a, c from s at (offset => -60) x, u changes (information => default) at (offset => -60)
-- expect: S.A > T.A, U.C > T.C

-- == time travel in Databricks
-- dialect: databricks
create table t as select s.a, y.c, z.b from s@v3, u version as of 2 y, table_changes('s', 1) z where _change_type = 'x'
-- expect: S.A > T.A, U.C > T.C, S.B > T.B

-- == keywords as names
-- dialect: databricks
-- given: nothing
create table t as select window.start as begins, max(limit) as cap from (select window(a, '1 hour') as window, limit from s)
-- expect: S.A > T.BEGINS, S.LIMIT > T.CAP

-- == nth value from the end
-- dialect: snowflake
create table t as select nth_value(a, 2) from last ignore nulls over (order by b) as z from s
-- expect: S.A > T.Z, S.B > T.Z

-- == pipes
-- dialect: databricks
create table t as from s |> where b > 0 |> select a
-- expect: S.A > T.A, S.B ~ T

-- == resample keeps its table's columns
-- dialect: snowflake
create table t as select a from s resample (using b increment by interval '1 day')
-- expect: S.A > T.A
