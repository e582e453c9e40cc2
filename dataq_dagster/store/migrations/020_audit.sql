-- Judgements, reviews and sightings, in the order in which they happened. `record` is JSON.
create table audit (
    id integer primary key autoincrement,
    event text not null,
    change text,
    record text not null
);
create index audit_by_change on audit (change);

create trigger audit_is_never_updated before update on audit
begin select raise(abort, 'the audit is append-only'); end;

create trigger audit_is_never_deleted before delete on audit
begin select raise(abort, 'the audit is append-only'); end;

-- The restricted columns being watched, and the edges that they already had when the watch began.
create table watch_start (key text primary key);
