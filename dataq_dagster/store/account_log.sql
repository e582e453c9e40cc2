-- The rows of one account that the replay needs, numbered in order, with what can be worked out row by row.
create or replace temp table events as
with candidate as (
    select log.*, (shape in (from enclosing) or routine_kind is not null) as encloses
    from log
    where not query_only
),
wanted as (
    -- Drivers commit all day long; it matters only in a session that does something else.
    from candidate
    where shape not in (from idle) or encloses or session_id in (select session_id from candidate where shape not in (from idle))
),
numbered as (
    select row_number() over (order by ended_at, encloses, if(encloses, -epoch_us(started_at), epoch_us(started_at)), query_id) as number, *
    from wanted
),
enclosed as (
    select number
    from numbered
    where session_id in (select session_id from numbered where encloses)
    qualify started_at >= min(if(encloses, started_at, null)) over (
        partition by session_id order by number desc rows between unbounded preceding and 1 preceding
    )
)
select
    row.number, row.shape, epoch_us(row.started_at) as started, epoch_us(row.ended_at) as ended,
    case
        when row.status <> 'unconfirmed' then row.status
        when parent.status in ('failed', 'cancelled') then parent.status
        else 'success'
    end as status,
    row.query_id, row.connection, row.session_id, row.transaction_id,
    if(parent.number > row.number, parent.query_id, null) as parent_id,
    row.number in (from enclosed) as enclosed,
    row.user_name, row.role_name, row.application, row.marker, row.arguments,
    row.routine_kind, row.routine_id, row.routine_name, row.error, row.rows_read, row.rows_written, row.gap
from numbered row
left join (from numbered where encloses) parent on parent.query_id = row.parent_id
order by row.number
