select statements.* replace (
    accesses.parent_id as parent_id,
    if(
        query_type = 'CREATE_TABLE_AS_SELECT',
        accesses.reported,
        replace(accesses.reported, '"rebuilds":true', '"rebuilds":false')
    ) as reported
)
from statements
left join accesses using (query_id)
