"""The environment of the shell that started a session, which its commands get."""

import hashlib
import os
from collections.abc import Mapping

from msgspec import Struct

from covey.host.feature import Change, Feature
from covey.host.keys import key_variables
from covey.host.table import Context, handles
from covey.machine.secrets.recognition import is_credential, without_logins
from covey.models.presets import PRESETS
from covey.protocol.errors import invalid
from covey.protocol.methods.host import HostShareKeys, SharedKeys
from covey.protocol.methods.sessions import SessionCreate, SessionUpdate
from covey.protocol.state import SessionState
from covey.settings.settings import Settings
from covey.store.store import Store
from covey.store.transaction import Transaction

_KIND, _NAME = "environment", "shell"


class StoredEnvironment(Struct, frozen=True):
    plain: dict[str, str]
    credentials: dict[str, str]
    """The digest of each value. People keep credentials off the disk, so Covey does too."""


class Environments(Feature):
    """A child or a fork has the environment of its origin. A session with none has the host's."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._credentials: dict[str, str] = {}
        """The credentials of every shell that has reached this process, by their digests."""

    async def of(self, session: SessionState) -> dict[str, str] | None:
        """After a restart, a credential is missing until a shell that has it connects again."""
        stored = await self._store.read(lambda tx: _stored(tx, session.session_id))
        if stored is None:
            return None
        own = {name: os.environ[name] for name in stored.credentials if name in os.environ}
        self._remember(own)
        known = {
            name: self._credentials[digest]
            for name, digest in stored.credentials.items()
            if digest in self._credentials
        }
        return stored.plain | known

    @handles(HostShareKeys)
    async def share_keys(self, ctx: Context[SharedKeys], request: HostShareKeys) -> SharedKeys:
        _check(request.env)
        self._remember(_credentials_in(request.env))
        unused = []
        for name in sorted(key_variables(self._settings.config())):
            if not (key := request.env.get(name)):
                continue
            if addresses := _other_addresses(name, request.env):
                unused += [name, *addresses]
            elif not os.environ.get(name):
                os.environ[name] = key
            elif os.environ[name] != key:
                unused.append(name)
        return SharedKeys(unused)

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        if request.env is not None:
            stored = self.to_store(request.env)
            return lambda tx, session: give_environment(tx, session, stored)
        if isinstance(request, SessionCreate) and (parent_id := session.parent_id):
            return lambda tx, child: _copy(tx, parent_id, child.session_id)
        return None

    def forked(
        self, tx: Transaction, origin: SessionState, fork: SessionState, new_seqs: Mapping[int, int]
    ) -> None:
        _copy(tx, origin.session_id, fork.session_id)

    def to_store(self, environment: dict[str, str]) -> StoredEnvironment:
        _check(environment)
        keys = key_variables(self._settings.config())
        given = {name: value for name, value in environment.items() if name not in keys}
        credentials = _credentials_in(given)
        # Without its login, a setting such as PIP_INDEX_URL still names the right server.
        plain = {
            name: without_logins(value)
            for name, value in given.items()
            if name not in credentials or not is_credential(name, without_logins(value))
        }
        return StoredEnvironment(plain, self._remember(credentials))

    def _remember(self, credentials: Mapping[str, str]) -> dict[str, str]:
        """Returns the digest of each."""
        digests = {}
        for name, value in credentials.items():
            digests[name] = hashlib.sha256(os.fsencode(f"{name}={value}")).hexdigest()
            self._credentials[digests[name]] = value
        return digests


def give_environment(tx: Transaction, session: SessionState, stored: StoredEnvironment) -> None:
    tx.records.put(session.session_id, _KIND, _NAME, stored)


def _check(environment: Mapping[str, str]) -> None:
    for name, value in environment.items():
        if not name or "=" in name or "\0" in name + value:
            raise invalid(f"No process can be given the variable {name!r}.", field="$.env")


def _other_addresses(key_variable: str, shell: Mapping[str, str]) -> list[str]:
    """The variables that decide where a key is sent, and that differ between `shell` and here."""
    return [
        name
        for preset in PRESETS.values()
        if key_variable in preset.key_variables
        for name in preset.address_variables
        if shell.get(name, "") != os.environ.get(name, "")
    ]


def _credentials_in(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if is_credential(name, value)}


def _stored(tx: Transaction, session_id: str) -> StoredEnvironment | None:
    return tx.records.get(session_id, _KIND, _NAME, StoredEnvironment)


def _copy(tx: Transaction, origin_id: str, session_id: str) -> None:
    if stored := _stored(tx, origin_id):
        tx.records.put(session_id, _KIND, _NAME, stored)
