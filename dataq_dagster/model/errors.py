"""Errors whose text is safe to show: it holds no secret, SQL literal or driver message."""


class DataQError(Exception):
    """Something that the user can mend. The message says how."""


class SettingsError(DataQError):
    """`dataq.yaml` is missing or wrong."""


class StoreError(DataQError):
    """The store is missing, damaged, full or from a newer release."""


class SourceError(DataQError):
    """A warehouse or file could not be read. `kind` is a short, stable class such as `login_refused`."""

    def __init__(self, kind: str, advice: str, *, retryable: bool = False) -> None:
        super().__init__(kind, advice)
        self.kind = kind
        self.advice = advice
        self.retryable = retryable

    def __str__(self) -> str:
        return f"{self.kind}: {self.advice}"
