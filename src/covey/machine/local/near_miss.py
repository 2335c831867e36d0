"""Tells the model what the file holds where its `old_string` almost matched."""

from collections import Counter, defaultdict
from difflib import get_close_matches

_SHOWN_LINES = 20
_SHOWN_COLUMNS = 200
_FUZZY_LINES = 5_000


def describe_miss(text: str, old: str) -> str:
    lines = text.removesuffix("\n").split("\n")
    wanted = old.strip("\n").split("\n")[:_SHOWN_LINES]
    start = _nearest_start(lines, wanted)
    if start is None:
        return "old_string is not in the file, nor is anything like it. Read the file again."
    region = enumerate(lines[start : start + len(wanted)], start + 1)
    shown = "\n".join(f"{number}|{_show_whitespace(line)}" for number, line in region)
    return f"old_string is not in the file. The nearest text (→ is a tab, · a space):\n{shown}"


def _nearest_start(lines: list[str], wanted: list[str]) -> int | None:
    """Each line that resembles a wanted one votes for where the region would then begin."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for index, line in enumerate(lines):
        places[_essence(line)].append(index)
    votes: Counter[int] = Counter()
    for position, essence in enumerate(map(_essence, wanted)):
        if essence and essence in places:
            votes.update(max(0, index - position) for index in places[essence])
    if votes:
        return votes.most_common(1)[0][0]
    position, essence = max(enumerate(map(_essence, wanted)), key=lambda pair: len(pair[1]))
    similar = [candidate for candidate in places if essence and essence in candidate]
    similar = similar or get_close_matches(essence, list(places)[:_FUZZY_LINES], n=1)
    return max(0, places[similar[0]][0] - position) if similar else None


def _essence(line: str) -> str:
    return "".join(line[:_SHOWN_COLUMNS].split())


def _show_whitespace(line: str) -> str:
    shown = line[:_SHOWN_COLUMNS].replace("\t", "→").replace(" ", "·")
    return shown + "…" if len(line) > _SHOWN_COLUMNS else shown
