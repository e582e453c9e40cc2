-- dialect: snowflake
-- given: S(ID, A, B) T(X, Y)

-- == a load from a stage
copy into t from @landing/orders/2024-01-01/ file_format = (type = csv) pattern = '.*[.]csv'
-- expect: @LANDING > T

-- == a load with a query
copy into t (y, x) from (select f.$1:id::int, metadata$filename from @raw.landing/a-b.json (file_format => json) f)
-- expect: @RAW.LANDING > T

-- == a stage with a known URL is its bucket
create stage landing url = 's3://bucket/orders/' credentials = (aws_key_id = 'k' aws_secret_key = 's');
copy into t from @landing
-- expect: s3://bucket/orders > T

-- == a load from a bucket, with or without quotes
copy into t from 's3://bucket/orders/day.csv';
copy into v from s3://bucket/refunds/ on_error = continue;
-- expect: s3://bucket/orders > T, s3://bucket/refunds > V

-- == a table's and a user's own stage
copy into t;
copy into v from @~/staged
-- expect: @%T > T, @~ > V

-- == an unload goes the other way
copy into @exports/daily_ from (select a from s where b > 0) header = true;
copy into 'gcs://bucket/out/' from other
-- expect: S.A > @EXPORTS.A, S.B ~ @EXPORTS, OTHER > gs://bucket/out

-- == a trial moves nothing
copy into t from @landing validation_mode = return_errors
-- expect: nothing

-- == a wildcard in a path opens no comment
put file:///data/*.csv @landing;
list @landing/*;
copy into t from @landing
-- expect: @LANDING > T

-- == a pipe
create pipe orders auto_ingest = true as copy into t from @landing
-- expect: @LANDING > T?

-- == an external table
create external table v (id int as (value:id::int)) with location = @landing/orders/ file_format = (type = json)
-- expect: @LANDING > V

-- == a load by name
-- dialect: databricks
copy into t from (select amount::int as y from 's3://bucket/orders/') fileformat = csv
-- expect: s3://bucket/orders.amount > T.Y

-- == files read by function and by path
-- dialect: databricks
create table v as select f.a, p.b from stream read_files('s3://bucket/in/*.json') f, parquet.`s3://bucket/ref` p
-- expect: s3://bucket/in.a > V.A, s3://bucket/ref.b > V.B

-- == writes to a path and to a directory
-- dialect: databricks
insert into delta.`s3://bucket/copy` (z) select a from s;
insert overwrite directory 's3://bucket/out' using parquet select b from s
-- expect: S.A > s3://bucket/copy.z, S.B > s3://bucket/out.b
