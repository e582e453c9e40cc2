-- `data.sync_runs` is a copy of the state, as it was when this generation was published.
create table if not exists data.sync_runs (
    id varchar, connection varchar, step varchar, status varchar, started_at timestamptz, ended_at timestamptz,
    backfill boolean, window_start timestamptz, window_end timestamptz, tables integer, tables_visible integer,
    log_rows bigint, rejected_rows bigint, parsed bigint, error varchar, dagster_run_id varchar
);

create or replace view sync_runs as
select *, epoch(ended_at - started_at) as duration_seconds from data.sync_runs;
