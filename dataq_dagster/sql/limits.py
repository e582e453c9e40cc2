"""How much one statement may ask of the reader, and the error for one that cannot be read."""

MAX_CHARACTERS = 1_000_000
MAX_NESTING = 250
MAX_SECONDS = 30
MAX_TRACING_SECONDS = 20  # of those, which leaves time to read the tables alone


class UnreadableError(Exception):
    """A statement cannot be read. `reason` quotes no literal."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason
