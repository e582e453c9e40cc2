# Two locations, so that a sync's steps do not pay for loading the warehouse's tables.
load_from:
  - python_module:
      module_name: dataq_dagster.definitions
      location_name: dataq
  - python_module:
      module_name: dataq_dagster.defs.tables.location
      location_name: dataq_tables
