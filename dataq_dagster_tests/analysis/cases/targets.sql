-- dialect: snowflake, databricks
-- given: S(ID, A, B) U(ID, C, D) T(X, Y)

-- == a column list names the targets, whatever the select calls them
insert into t (y, x) select a as x, b as y from s
-- expect: S.A > T.Y, S.B > T.X

-- == with no list, columns go by position
insert into t select b as y, a as x from s
-- expect: S.B > T.X, S.A > T.Y

-- == an unknown target takes the select's names, as a guess
insert into other select a, b + 1 as c from s
-- expect: S.A > OTHER.A?, S.B > OTHER.C?

-- == an expression with no name gets none
insert into other select a + b from s
-- expect: S > OTHER, !unnamed_column

-- == more values than columns are not placed
insert into t select id, a, b from s
-- expect: S > T, !column_count

-- == fewer values than columns are placed from the left, as a guess
insert into t select a from s
-- expect: S.A > T.X?, !column_count

-- == a query in parentheses is no column list
insert into t (with c as (select a, b from s) select * from c)
-- expect: S.A > T.X, S.B > T.Y

-- == literal rows have no source
insert into t values (1, 'a'), (2, 'b')
-- expect: nothing

-- == a subquery among values
insert into t (x, y) values (1, (select max(a) from s where b > 0))
-- expect: S.A > T.Y, S.B ~ T

-- == static and dynamic partitions
-- dialect: databricks
-- given: S(ID, A, B) T(X, DAY, REGION)
insert overwrite table t partition (day = '2024-01-01', region) select a, b from s
-- expect: S.A > T.X, S.B > T.REGION

-- == by name
-- dialect: databricks
insert into t by name select a as y, b as x from s
-- expect: S.A > T.Y, S.B > T.X

-- == replace where
-- dialect: databricks
insert into t replace where x in (1, 2) select a, b from s
-- expect: S.A > T.X, S.B > T.Y

-- == replace on
-- dialect: databricks
insert into t as old replace on old.x = new.a (select a, b from s) as new
-- expect: S.A > T.X, S.B > T.Y

-- == a whole table
-- dialect: databricks
-- given: S(A, B) T(X, Y)
insert into t table s
-- expect: S.A > T.X, S.B > T.Y

-- == several inserts from one source
-- dialect: databricks
from s r
insert into t select r.a, r.id where b > 0
insert overwrite table v (z) select b
-- expect: S.A > T.X, S.ID > T.Y, S.B ~ T, S.B > V.Z

-- == insert all keeps its targets apart
-- dialect: snowflake
insert all into t values (a, id) into v (z) values (b) select * from s
-- expect: S.A > T.X, S.ID > T.Y, S.B > V.Z

-- == insert all decides each target by its own condition
-- dialect: snowflake
insert all when a > 0 then into v (z) values (id) when b > 0 then into w (z) values (id) select * from s
-- expect: S.ID > V.Z, S.A ~ V, S.ID > W.Z, S.B ~ W

-- == insert first also depends on the earlier conditions
-- dialect: snowflake
insert first when a > 0 then into v (z) values (a) when b > 0 then into w (z) values (b) else into t
select a, b from s
-- expect: S.A > V.Z, S.A ~ V, S.B > W.Z, S.A ~ W, S.B ~ W, S.A > T.X, S.B > T.Y, S.A ~ T, S.B ~ T

-- == every merge clause
merge into t using s on t.x = s.id
when matched and s.b < 0 then delete
when matched then update set y = t.y + s.a
when not matched then insert values (id, b)
-- expect: S.A > T.Y, S.ID > T.X, S.B > T.Y, S.ID ~ T, S.B ~ T

-- == a merge's insert sees only the source
-- given: nothing
merge into t using s on t.id = s.id when not matched then insert (t.id, a) values (id, b)
-- expect: S.ID > T.ID, S.B > T.A, S.ID ~ T

-- == not matched by source sees only the target
-- dialect: databricks
merge into t using s on x = id when not matched by source and y > 0 then update set y = x
-- expect: T.X > T.Y, S.ID ~ T

-- == merge stars take the target's columns from an unknown source
-- dialect: databricks
merge into t using other o on t.x = o.x when matched then update set * except (x)
-- expect: OTHER.Y > T.Y, OTHER.X ~ T

-- == all by name
-- dialect: snowflake
merge into t using (select a as y, id as x from s) n on t.x = n.x when not matched then insert all by name
-- expect: S.A > T.Y, S.ID > T.X, S.ID ~ T

-- == schema evolution adds the source's columns
-- dialect: databricks
with n as (select id as x, a as z from s)
merge with schema evolution into t using n on t.x = n.x when not matched then insert *
-- expect: S.ID > T.X, S.A > T.Z, S.ID ~ T

-- == a merge that only deletes adds no edge
merge into t using s on x = id when matched then delete
-- expect: nothing

-- == delete adds no edge
delete from t where x in (select id from s)
-- expect: nothing

-- == update from
-- dialect: snowflake
update t set x = a, t.y = b = 1 and c from s join u on s.id = u.id where t.x = d
-- expect: S.A > T.X, S.B > T.Y, U.C > T.Y, S.ID ~ T, U.ID ~ T, U.D ~ T

-- == update of several columns from one subquery
update t set (y, x) = (select a, b from s where s.id = t.x)
-- expect: S.A > T.Y, S.B > T.X, S.ID ~ T

-- == one column may feed another of the same table, but not itself
update t set x = x + y
-- expect: T.Y > T.X

-- == update of a struct's field
-- dialect: databricks
update t set t.x.inner_field = (select max(a) from s)
-- expect: S.A > T.X

-- == a view's column list with comments
create view v (p comment 'first, of two', q comment 'second') as select a, b from s
-- expect: S.A > V.P, S.B > V.Q

-- == options before the column list
-- dialect: snowflake
create or replace table v cluster by (q) (p int, q number(10, 2), primary key (p)) copy grants as select a, b from s
-- expect: S.A > V.P, S.B > V.Q

-- == options, and no AS
-- dialect: databricks
create table v using delta partitioned by (a) tblproperties ('k' = 'v') select a from s
-- expect: S.A > V.A

-- == a recursive view
-- dialect: snowflake
create recursive view v (node, root) as select id, a from s union all select u.id, root from u join v on c = node
-- expect: S.ID > V.NODE, U.ID > V.NODE, S.A > V.ROOT, U.C ~ V, S.ID ~ V, U.ID ~ V

-- == a clone
create table v clone t
-- expect: T.X > V.X, T.Y > V.Y

-- == a deep clone of an earlier version
-- dialect: databricks
create or replace table v deep clone other version as of 3
-- expect: OTHER > V

-- == like moves no data, and gives the columns
create table v like t;
insert into v select a, b from s
-- expect: S.A > V.X, S.B > V.Y

-- == a materialized view
create materialized view v as select a, sum(b) as total from s group by 1
-- expect: S.A > V.A, S.B > V.TOTAL, S.A ~ V
