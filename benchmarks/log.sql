-- QUERY_HISTORY for the hours from $first to before $last. A row depends only on its hour, so parts never overlap.
with
jobs as (
    select
        'job-' || hour || '-' || job || '-' || position as run,
        (hour * 1000000 + job) * 2 as session_id,
        hour * 3600 + job % 3000 + position * 5 as second,
        if(query_type = 'CALL', 60, 3) as seconds,
        'LOADER' as user_name, query_type, sql, if($asked_once = 1, 'run_' || hour, 'result') as alias
    from (
        select *, unnest(range(job % every_hours + $first // every_hours * every_hours, $last, every_hours)) as hour
        from steps
    )
    where hour >= greatest(since, $first) and hour < until
),
draws as (
    select range as number, hash(range) % 10000 / 10000 as dice, hash(range, 1) % $questions as question
    from range($first * $reads_per_hour, $last * $reads_per_hour)
),
reads as (
    select
        'read-' || number,
        number * 2 + 1,
        number * 3600 // $reads_per_hour,
        1,
        if(dice < $asked_once, 'ANALYST_' || number % 20, 'DASHBOARDS'),
        'SELECT',
        if(dice >= greatest($asked_once, 0.8), 'select current_version()', sql),
        if(dice < $asked_once, 'question_' || number, 'result')
    from draws join questions using (question)
),
runs as (
    select *, $start + to_seconds(second) as start_time, hash(run) as luck from (from jobs union all from reads)
)
select
    md5(run)::uuid::varchar as query_id,
    sql.replace('{alias}', alias)
        .replace('{time}', start_time::timestamp::varchar)
        .replace('{number}', (luck % 1000000)::varchar)
        .replace('{list}', repeat(luck % 997 || ', ', (luck % 5)::int) || luck % 9973) as query_text,
    $database as database_name,
    'MART' as schema_name,
    query_type,
    session_id,
    user_name,
    'SUCCESS' as execution_status,
    start_time,
    start_time + to_seconds(seconds) as end_time
from runs
order by start_time
