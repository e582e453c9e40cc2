-- Moves a generation's dates on to its connections' latest inventories.
update data.generation
set log_start = (select min(log_start) from data.connections), log_end = (select max(log_end) from data.connections);

update data.datasets set last_seen = greatest(last_seen, latest.inventory_at)
from (
    select listing.namespace, listing.name, max(inventory_at) as inventory_at
    from data.listings listing join data.connections on connections.name = listing.connection
    group by all
) latest
where latest.namespace = datasets.namespace and latest.name = datasets.name and latest.inventory_at > last_seen;

update data.loads set last_seen = connections.inventory_at
from data.producers join data.connections on connections.name = producers.connection
where producers.producer_id = loads.producer_id and origin in ('definition', 'warehouse')
    and load_id in (select load_id from data.load_spans where valid_to is null)
    and connections.inventory_at > last_seen;
