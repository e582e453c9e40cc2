-- `apart` has the rows of the files that share no query id with another, and `overlapping` those of the rest.
create or replace temp view landed as from apart union all from overlapping;

create or replace temp table repeats as
select query_id, rank, connection from overlapping
where hash(query_id) in (select hash(query_id) from overlapping group by 1 having count(*) > 1)
qualify row_number() over (partition by query_id order by ended_at desc, rank) > 1;

create or replace temp view overlapping_once as from overlapping anti join repeats using (query_id, rank);

-- A row for each query.
create or replace temp view log as from apart union all from overlapping_once;

-- The same, with one row for alike queries. A file's own tally includes its repeats, so it serves only if it has none.
create or replace temp view tallied as
select *, coalesce(stands_for, 1) as queries from apart where stands_for > 0 or stands_for is null
union all select *, 1 from overlapping_once;
