-- Counted from 1970 in whichever unit gives a date in our era, or in days from 1899 as a spreadsheet does.
create macro if not exists counted_time(n, zone) as case
    when n between 30000 and 80000 then timezone(zone, make_timestamp(round((n - 25569) * 86400000)::bigint * 1000))
    when n between 1e9 and 1e10 then make_timestamptz((n * 1000000)::bigint)
    when n between 1e12 and 1e13 then make_timestamptz((n * 1000)::bigint)
    when n between 1e15 and 1e16 then make_timestamptz(n::bigint)
    when n between 1e18 and 1e19 then make_timestamptz((n / 1000)::bigint)
end;

-- The date as year-month-day. With dots, the day always comes first.
create macro if not exists year_first(text, day_first) as regexp_replace(
    regexp_replace(
        regexp_replace(text, '^(\d\d?)\.(\d\d?)\.(\d{4}|\d\d)\b', '\3-\2-\1'),
        if(regexp_matches(text, '^\d\d?[/-]'), '^(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)\b', '^()()()$'),
        if(day_first, '\3-\2-\1', '\3-\1-\2')
    ),
    '^(\d{4})[/.](\d\d?)[/.]', '\1-\2-'
);

create macro if not exists wall_clock(text) as coalesce(
    if(regexp_matches(text, '^\d{4}-[\d-]+([ T][\d:.]+)?$'), try_cast(text as timestamp), null),
    try_strptime(text, [
        '%y-%m-%d %H:%M:%S', '%y-%m-%d %H:%M', '%y-%m-%d', '%y-%m-%d %I:%M:%S %p', '%y-%m-%d %I:%M %p',
        '%Y-%m-%d %I:%M:%S %p', '%Y-%m-%d %I:%M:%S.%f %p', '%Y-%m-%d %I:%M %p',
        '%d-%b-%y %H:%M:%S', '%d-%b-%Y %H:%M:%S', '%d %b %Y %H:%M:%S', '%a %d %b %Y %H:%M:%S',
        '%b %d %Y %H:%M:%S', '%b %d %Y %I:%M:%S %p', '%B %d %Y %H:%M:%S', '%B %d %Y %I:%M:%S %p'
    ])
);

create macro if not exists offset_minutes(written) as
    if(written[1] = '-', -1, 1) * (
        60 * ifnull(try_cast(written[2:3] as int), 0) + ifnull(try_cast(replace(written[4:], ':', '') as int), 0)
    );

create macro if not exists zoned_time(parts, day_first, zone) as list_transform(
    [wall_clock(year_first(replace(regexp_replace(parts.clock, '(:\d\d),(\d)', '\1.\2'), ',', ''), day_first))],
    lambda clock: if(
        parts.shift = '' and zone != 'UTC',
        timezone(zone, clock),
        make_timestamptz(epoch_us(clock) - 60000000::bigint * offset_minutes(parts.shift))
    )
)[1];

create macro if not exists read_time(text, day_first, zone) as case
    when regexp_full_match(text, '\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)')
        then make_timestamptz(epoch_us(try_cast(replace(text[:10] || 'T' || text[12:], ' ', '') as timestamptz)))
    when regexp_full_match(text, '\d+([.,]\d+)?')
        then counted_time(try_cast(replace(text, ',', '.') as decimal(30, 9)), zone)
    when regexp_matches(text, ':\d\d.*(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$')
        then zoned_time(
            regexp_extract(text, '^(.*?) ?(?:UTC|GMT)?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$', ['clock', 'shift']),
            day_first, zone
        )
    else zoned_time({clock: text, shift: ''}, day_first, zone)
end;
