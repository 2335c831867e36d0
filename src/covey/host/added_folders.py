"""The folders that a person opens to a session beside its own: `--add-dir` and `/add-dir`."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from covey.host.actor import Actor
from covey.host.team.authority import descendants, may_write_in, nearest_ancestor
from covey.machine.interface.folders import Folders
from covey.protocol.errors import forbidden, invalid
from covey.protocol.events import SessionChanged
from covey.protocol.methods.sessions import Command, SessionUpdate
from covey.protocol.state import SessionState
from covey.settings.home import Home
from covey.store.transaction import Transaction

ADD_DIR = Command("add-dir", "Let the session change another folder too", "[--remove] [FOLDER]")


async def resolve_folders(
    folders: Folders, given: list[str], had: list[str], cwd: Path, home: Home, actor: Actor | None
) -> list[str]:
    """The real paths of the `given` folders.

    Those that the session already `had` need not exist.
    """
    if actor:
        raise forbidden("Only a person may add folders.", "session", actor.session_id)

    async def resolve(name: str) -> str:
        if name in had:
            return name
        folder = await folders.existing(name, "$.addDirs", cwd)
        if folder.is_relative_to(home.path):
            raise invalid(f"{folder} is Covey's own, and stays hidden.", field="$.addDirs")
        return str(folder)

    return list(dict.fromkeys([await resolve(name) for name in given]))


def pass_folders_down(tx: Transaction, session: SessionState, folders: list[str]) -> None:
    """Call it before a session gets `folders`. It refuses any that the parent may not change.

    The session's descendants gain the folders that it gains, and lose those that it loses.
    """
    gained = [folder for folder in folders if folder not in session.add_dirs]
    parent = nearest_ancestor(tx, session)
    if parent and not all(may_write_in(parent, folder) for folder in gained):
        message = "A child cannot exceed its parent. Add the folder there, and it is inherited."
        raise forbidden(message, "session", parent.session_id)
    lost = [folder for folder in session.add_dirs if folder not in folders]
    for member in descendants(tx, session):
        kept = [it for it in member.add_dirs if not any(map(Path(it).is_relative_to, lost))]
        if (theirs := list(dict.fromkeys([*kept, *gained]))) != member.add_dirs:
            tx.append(member, SessionChanged(add_dirs=theirs))


async def add_dir_command(
    folders: Folders,
    update: Callable[[SessionUpdate], Awaitable[object]],
    session: SessionState,
    args: str,
) -> str:
    is_removal = args.split()[:1] == ["--remove"]
    name = args.removeprefix("--remove").strip() if is_removal else args
    if not name:
        added = ", ".join(session.add_dirs) or "none"
        return f"Added folders: {added}. Use /add-dir FOLDER, or /add-dir --remove FOLDER."
    folder = str(await folders.resolve(name, "$.args", Path(session.cwd)))
    others = [each for each in session.add_dirs if each != folder]
    if is_removal and others == session.add_dirs:
        raise invalid(f"{folder} is not among the added folders.", field="$.args")
    added_now = others if is_removal else [*others, folder]
    await update(SessionUpdate(session.session_id, add_dirs=added_now))
    state = "closed to" if is_removal else "open to"
    return f"From the next turn, {folder} is {state} this session and its children."
