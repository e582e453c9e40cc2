# The same retailer's Databricks workspace. Its jobs run on classic clusters, so only the lineage tables see them.
database: lake
owners: {bronze: data-platform, ml: data-science}

tables:
  bronze.orders: {columns: "order_id LONG, customer_id LONG, amount_eur DECIMAL, ordered_on DATE"}
  bronze.web_sessions: {columns: "customer_id LONG, pages LONG, started_on DATE"}
  bronze.app_events: {columns: "customer_id LONG, event, happened_on DATE"}
  ml.customer_features:
    comment: Inputs of the churn model
    columns: customer_id LONG, spend_eur DECIMAL, last_active_on DATE
  ml.churn_scores: {columns: "customer_id LONG, churn_risk DOUBLE"}

# `reads` gives each source, and for each target column the source column that fills it.
jobs:
  - {id: "101", name: ingest_orders, hours: [3.5], writes: bronze.orders, reads: {"s3://acme-lake/orders": {}}}

  # Rewritten: activity now comes from the app, not the web site.
  - &features
    id: "102"
    name: build_features
    hours: [4]
    last: 13
    writes: ml.customer_features
    reads:
      bronze.orders: &spend {customer_id: customer_id, spend_eur: amount_eur}
      bronze.web_sessions: {last_active_on: started_on}
  - <<: *features
    first: 12
    last: 0
    reads:
      bronze.orders: *spend
      bronze.app_events: {last_active_on: happened_on}

  # Failing since yesterday, which leaves its lineage as it was.
  - &scoring
    id: "103"
    name: score_churn
    hours: [4.5]
    last: 2
    writes: ml.churn_scores
    reads:
      ml.customer_features: {customer_id: customer_id, churn_risk: spend_eur}
  - {<<: *scoring, first: 1, last: 0, failed: true}

sessions:
  - user: data-science
    application: Databricks SQL Editor
    hours: [0, 14]
    sql: ["select avg(churn_risk) from lake.ml.churn_scores"]
