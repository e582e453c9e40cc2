-- Times are ISO 8601 in UTC, to the microsecond, so that they sort as text.
create table sync_runs (
    id text primary key,
    connection text not null,
    step text not null,
    status text not null,
    started_at text not null,
    ended_at text,
    backfill integer not null,
    window_start text,
    window_end text,
    tables integer,
    tables_visible integer,
    log_rows integer,
    rejected_rows integer,
    parsed integer,
    error text,
    dagster_run_id text
);
create index sync_runs_by_start on sync_runs (started_at);
create index sync_runs_running on sync_runs (id) where status = 'running';

create table health (connection text, step text, record text not null, primary key (connection, step));

-- The status that the webhook last heard.
create table announcements (connection text primary key, status text not null);
