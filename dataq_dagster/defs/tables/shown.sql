-- Every table that is there now, and whatever else a current edge touches. Those with lineage come first.
with
parents as (
    select target_namespace as namespace, target_name as name,
        list((source_namespace, source_name) order by source_namespace, source_name) as parents
    from table_lineage group by all
),
linked as (
    select namespace, name from parents union select source_namespace, source_name from table_lineage
),
columns as (
    select namespace, name, list((column_name, data_type, nullable, comment) order by position) as columns
    from asset_columns group by all
)
select namespace, name, datasets.type, owners.owner, datasets.comment, round(100 * table_coverage.share, 1)::double,
    columns.columns, parents.parents
from datasets
full join linked using (namespace, name)
left join parents using (namespace, name)
left join columns using (namespace, name)
left join table_coverage using (namespace, name)
left join owners using (namespace, name)
where linked.name is not null or (datasets.listed and datasets.present)
order by linked.name is null, namespace, name
