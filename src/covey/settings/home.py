"""Where Covey keeps things."""

import os
from functools import cached_property
from pathlib import Path

import platformdirs
from msgspec import Struct


class Home(Struct, frozen=True, dict=True):
    """`COVEY_HOME`. Tools and sandboxed commands see none of it, except a session's outputs."""

    path: Path

    @classmethod
    def locate(cls) -> "Home":
        if given := os.environ.get("COVEY_HOME"):
            return cls(Path(given).expanduser().resolve())
        return cls(platformdirs.user_data_path("covey").resolve())

    def create(self) -> None:
        """Make the folder, for its owner alone, unless it is there."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    @property
    def config_file(self) -> Path:
        return self.path / "config.toml"

    @cached_property
    def rules_file(self) -> Path:
        return self.path / "rules.toml"

    @property
    def trust_file(self) -> Path:
        return self.path / "trust.json"

    @property
    def secrets_file(self) -> Path:
        return self.path / "secrets.json"

    @property
    def prices_file(self) -> Path:
        return self.path / "prices.json"

    @property
    def settings_lock(self) -> Path:
        return self.path / "settings.lock"

    @property
    def database(self) -> Path:
        return self.path / "covey.db"

    @property
    def mcp_logins(self) -> Path:
        """The folder in which the MCP SDK keeps OAuth tokens."""
        return self.path / "mcp"

    @property
    def processes(self) -> Path:
        """Holds the lock and the bell of each running Covey process."""
        return self.path / "processes"

    @property
    def host_token(self) -> Path:
        """Holds the token with which this machine's terminals reach the home's host."""
        return self.path / "host.token"

    @property
    def host_lock(self) -> Path:
        return self.path / "host.lock"

    @property
    def chat_history(self) -> Path:
        return self.path / "chat.history"

    @property
    def host_log(self) -> Path:
        return self.path / "host.log"

    @property
    def host_port(self) -> Path:
        """The port that the background host took when the usual one was last in use."""
        return self.path / "host.port"

    @property
    def host_stopped(self) -> Path:
        """Exists from `covey host stop` until the next host starts."""
        return self.path / "host.stopped"

    @property
    def id_file(self) -> Path:
        """Holds a random name, by which workers know this home."""
        return self.path / "id"

    @property
    def machines_lock(self) -> Path:
        """The host that holds this lock hands its workers on to the next host that does."""
        return self.path / "machines.lock"

    @property
    def workers(self) -> Path:
        """In a worker's home: the socket of each worker that runs, and their log."""
        return self.path / "workers"

    def outputs(self, session_id: str) -> Path:
        """Holds the output that was too long to show to the model.

        It is deleted with the session.
        """
        return self.path.joinpath("outputs", session_id)
