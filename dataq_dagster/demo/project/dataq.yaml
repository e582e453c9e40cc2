# A made-up retailer. Both warehouses are read from exports, so no account is needed.
store: store

connections:
  - name: retail
    type: snowflake
    account: acme-retail
    database: RETAIL
    export: snowflake
  - name: lake
    type: unity_catalog
    workspace_url: https://acme.cloud.databricks.com
    export: databricks

# Tables that are meant to have no upstream, so coverage does not count them.
sources: ["RETAIL.RAW.*", "lake.bronze.*"]

# The gate holds any new use of these. RAW.CUSTOMERS.FULL_NAME is restricted too, by a Snowflake tag.
restricted: ["RETAIL.RAW.CUSTOMERS.EMAIL"]
