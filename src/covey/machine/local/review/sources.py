"""What the two sources of a review have in common, and the one that reads checkpoints."""

from collections.abc import Sequence, Set
from typing import Protocol

from msgspec import Struct
from msgspec.structs import asdict

from covey.common.threads import in_thread
from covey.machine.interface.checkpoints import Mark
from covey.machine.local.checkpoints.history import read_marks
from covey.machine.local.checkpoints.images import Change, Image, blob_name, spelled
from covey.machine.local.checkpoints.review import MAX_FILES, describe, net_changes
from covey.machine.local.checkpoints.shadow import Shadow, Sources
from covey.machine.local.checkpoints.storage import Storage
from covey.machine.local.review.generated import looks_generated
from covey.protocol.methods.review import ReviewFile, ReviewListing


class Difference(Struct, frozen=True):
    """The two sides of one file, as they are or would be on disk."""

    change: Change
    version: str
    sources: Sources
    steps: Sequence[Change]
    """The changes that led to it. What others saved in between is in `change`, but in no step."""

    def content(self, image: Image | None) -> bytes | None:
        """Empty where there was no file, and None if no copy is at hand. It blocks."""
        return content_of(image, self.sources) if image else b""

    def moved_from(self, old: "Difference") -> "Difference":
        """This added file and that deleted one, as one file that was renamed."""
        ignored = self.change.ignored or old.change.ignored
        change = Change(self.change.path, old.change.before, self.change.after, ignored=ignored)
        sources = {**old.sources, **self.sources}
        return Difference(change, old.version + self.version, sources, [*old.steps, *self.steps])


class Source(Protocol):
    async def listing(self) -> ReviewListing: ...

    async def find(self, path: str, scratch: Shadow) -> Difference | None:
        """Contents that are stored nowhere else are put in `scratch`."""

    async def changes_of(self, paths: Set[str], scratch: Shadow) -> tuple[list[Change], Sources]:
        """The changes of many files, exact enough to find renames. Git's filters do not run."""


class CheckpointSource(Struct, frozen=True):
    storage: Storage
    marks: list[Mark]

    async def listing(self) -> ReviewListing:
        recorded = await in_thread(read_marks, self.storage, self.marks)
        changes = net_changes(recorded.changes())
        listed = changes[:MAX_FILES]
        described = await describe(self.storage, listed, recorded.sources)

        def files() -> list[ReviewFile]:
            return [
                ReviewFile(
                    **asdict(file),
                    version=version_of(change),
                    generated=looks_generated(
                        file.path, content_of(change.after or change.before, recorded.sources)
                    ),
                )
                for file, change in zip(described, listed, strict=True)
            ]

        warnings = list(dict.fromkeys(gap for _, gap in recorded.gaps))
        return ReviewListing(await in_thread(files), len(changes), warnings)

    async def find(self, path: str, scratch: Shadow) -> Difference | None:
        recorded = await in_thread(read_marks, self.storage, self.marks)
        steps = [step for step in recorded.changes() if spelled(step.path) == path]
        if net := net_changes(steps):
            return Difference(net[0], version_of(net[0]), recorded.sources, steps)
        return None

    async def changes_of(self, paths: Set[str], scratch: Shadow) -> tuple[list[Change], Sources]:
        recorded = await in_thread(read_marks, self.storage, self.marks)
        changes = net_changes(recorded.changes())
        return [change for change in changes if spelled(change.path) in paths], recorded.sources


def version_of(change: Change) -> str:
    return blob_name(repr((change.before, change.after)).encode())[:16]


def content_of(image: Image | None, sources: Sources) -> bytes | None:
    """It blocks."""
    if image is None or image.omitted or image.blob not in sources:
        return None
    return sources[image.blob].content(image.blob)
