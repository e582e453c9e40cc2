"""Where the extraction steps run."""

import dagster as dg

from dataq_dagster.config import Settings
from dataq_dagster.model.errors import SettingsError


def chosen_executor(settings: Settings) -> dg.ExecutorDefinition | None:
    """None leaves the choice to Dagster, which gives each step a process of its own."""
    celery = settings.dagster.celery
    if celery is None:
        return None
    try:
        from dagster_celery import celery_executor
    except ImportError:
        raise SettingsError("dagster.celery needs the celery extra. Install 'dataq-dagster[celery]'.") from None
    redis = {"env": celery.broker_env}
    options = {"broker_transport_options": celery.transport_options}
    executor: dg.ExecutorDefinition = celery_executor.configured(
        {"broker": redis, "backend": redis, "config_source": options}
    )
    return executor
