"""Changes that wait for acceptance, as a person is shown them. Making a diff blocks."""

import os
from pathlib import Path

from covey.machine.diffs import unified_diff
from covey.machine.local.files.encodings import readable_text
from covey.machine.local.paths import Readable, spell
from covey.machine.local.project import layout
from covey.machine.local.project.guarded import Change, Review
from covey.machine.local.project.versions import Version
from covey.protocol.asks import Approval
from covey.protocol.methods.acceptance import WaitingChange

ASK_CHARACTERS = 200_000
NAMES_SHOWN = 3

WHY = (
    "These files can run code or widen permissions, and they changed while a command ran. Until "
    "you accept, work goes on with the earlier content. New deny and ask rules hold already."
)
_RELOAD = " An extension that is loaded changes at the next /reload."
_NOT_SHOWN = "Its content is not shown here, since agents may not read it. Use `covey accept`."
_TOO_LONG = "\\ The diff is cut here; `covey accept` shows the other files\n"


def waiting_change(review: Review) -> WaitingChange:
    diff = "".join(_diff(review.folder, change, lambda _: True) for change in review.changes)
    names = [spell(change.name) for change in review.changes]
    return WaitingChange(spell(review.folder), names, diff, review.fingerprint, review.is_declined)


def approval(review: Review, may_read: Readable) -> Approval:
    """An ask is part of a session's log, which agents can read, and a link may lead to a secret."""
    diff = ""
    for change in review.changes:
        if len(diff) > ASK_CHARACTERS:
            diff += _TOO_LONG
            break
        diff += _diff(review.folder, change, may_read)
    has_extension = any(change.name.startswith(layout.EXTENSIONS) for change in review.changes)
    return Approval("settings", "accept", spell(review.folder), WHY + _RELOAD * has_extension, diff)


def names(review: Review) -> str:
    paths = [spell(review.folder / change.name) for change in review.changes]
    more = f" and {len(paths) - NAMES_SHOWN} more" if len(paths) > NAMES_SHOWN else ""
    return ", ".join(paths[:NAMES_SHOWN]) + more


def _diff(folder: Path, change: Change, may_read: Readable) -> str:
    before, after = change.before, change.after
    # A name must not pass for further lines of the diff.
    name = spell(change.name).replace("\n", "\\n").replace("\r", "\\r")
    notes = []
    if all(may_read(version.real_path(folder, change.name)) for version in (before, after)):
        diff = unified_diff(name, _text(before) if before.exists else None, _text(after))
    else:
        diff = unified_diff(name, "", "")
        notes.append(_NOT_SHOWN)
    if before.exists and not after.exists:
        notes.append("The file was removed.")
    if before.data and before.data != after.data and _text(before) == _text(after):
        notes.append("Only its line ends, its encoding or bytes that are not text have changed.")
    if after.problem:
        notes.append(f"Not compared: {after.problem}")
    if after.link != before.link:
        target = spell(os.fsdecode(after.link))
        notes.append(f"A link now leads to {target!r}." if target else "It is no longer a link.")
    if after.exists and before.executable != after.executable:
        notes.append(f"It is {'now' if after.executable else 'no longer'} executable.")
    notes += [f"Accepting lifts the {effect} rule {rule!r}." for effect, rule in change.lifts]
    return diff + "".join(f"\\ {note}\n" for note in notes)


def _text(version: Version) -> str:
    return readable_text(version.data or b"")
