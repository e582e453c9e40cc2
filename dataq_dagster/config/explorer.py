"""The lineage explorer."""

from pydantic import Field

from dataq_dagster.config.base import Section


class Explorer(Section):
    host: str = Field(default="127.0.0.1", min_length=1, description="Where to listen. Beyond loopback, set a token.")
    port: int = Field(default=8765, ge=0, le=65535, description="The port to listen on; 0 takes a free one.")
    url: str | None = Field(
        default=None, pattern=r"^https?://[^/\s]+\S*$", description="The address that people use, if behind a proxy."
    )
    token_env: str = Field(default="DATAQ_EXPLORER_TOKEN", description="The environment variable with the token.")
    hide_sql_and_users: bool = Field(default=False, description="Leave SQL, errors and user names out of every page.")

    @property
    def base_url(self) -> str:
        return self.url.rstrip("/") if self.url else self.address(self.port)

    def address(self, port: int) -> str:
        """Where a browser on this machine reaches the server."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
