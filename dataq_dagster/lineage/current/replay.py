"""An account as the end of its log leaves it."""

from dataq_dagster.lineage.current.known import Known
from dataq_dagster.lineage.current.replayer import Replayer


class Replay:
    def __init__(self, replayer: Replayer, known: Known, end: int) -> None:
        """`replayer` has been through every event."""
        replayer.finish(end)
        self.known, self.end = known, end
        self.plans, self.left_out = replayer.premises.plans, replayer.premises.left_out
        self.tables, self.calls, self.stages = replayer.tables, replayer.calls, replayer.stages
        self.outcomes, self.failures, self.routine_shapes = (
            replayer.outcomes,
            replayer.failures,
            replayer.routine_shapes,
        )
