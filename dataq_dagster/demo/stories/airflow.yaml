# An Airflow task that copies the churn scores from Databricks to Snowflake, as its OpenLineage events describe it.
hours: [5]
event:
  producer: &producer https://github.com/apache/airflow/tree/providers-openlineage
  schemaURL: https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent
  job: {namespace: airflow, name: reverse_etl.copy_churn_scores}
  inputs:
    - &scores {namespace: "unitycatalog://acme.cloud.databricks.com", name: lake.ml.churn_scores}
  outputs:
    - namespace: snowflake://acme-retail
      name: RETAIL.RAW.CHURN_SCORES
      facets:
        columnLineage:
          _producer: *producer
          _schemaURL: https://openlineage.io/spec/facets/1-2-0/ColumnLineageDatasetFacet.json
          fields:
            CUSTOMER_ID:
              inputFields: [{<<: *scores, field: customer_id, transformations: &copied [{type: DIRECT, subtype: IDENTITY}]}]
            CHURN_RISK:
              inputFields: [{<<: *scores, field: churn_risk, transformations: *copied}]
