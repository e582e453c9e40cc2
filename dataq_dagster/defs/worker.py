"""The Celery app for DataQ's workers: `celery -A dataq_dagster.defs.worker worker`."""

import os

from dagster_celery.app import app

from dataq_dagster.config import load_settings
from dataq_dagster.model.errors import SettingsError

__all__ = ["app"]

_celery = load_settings().dagster.celery
if _celery is None or not os.environ.get(_celery.broker_env):
    raise SettingsError("A worker needs dagster.celery in the settings, and Redis's URL in the variable that it names.")

app.conf.update(
    broker_url=os.environ[_celery.broker_env],
    result_backend=os.environ[_celery.broker_env],
    broker_transport_options=_celery.transport_options,
    worker_pool="solo",  # A prefork pool's children may not start the processes that parse SQL.
    worker_concurrency=1,
    worker_prefetch_multiplier=1,
    task_acks_late=True,  # So that another worker takes over the step of one that died.
)
