"""The second code location. It loads whatever state the settings and the store are in."""

import dagster as dg

from dataq_dagster.config import load_settings
from dataq_dagster.defs.tables.specs import notice, table_specs
from dataq_dagster.model.errors import SettingsError


@dg.definitions
def defs() -> dg.Definitions:
    try:
        return dg.Definitions(table_specs(load_settings()))
    except SettingsError as error:
        return dg.Definitions([notice(str(error))])
