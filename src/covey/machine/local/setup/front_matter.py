"""Front matter as people write it, which is often not quite YAML.

Each field is read by itself. One that is no YAML, as `description: Use when: asked` or
`argument-hint: [file] [line]`, is the text that stands there.
"""

import re
from collections.abc import Iterable

from msgspec import Struct

from covey.protocol.base import well_formed

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"""^["']?([A-Za-z][\w-]*)["']?[ \t]*:(?!//)""", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^#.*", re.MULTILINE)
_NEEDS_YAML = re.compile(r"""\A\s*["'|>\[-]|\s#""")
_ITEM = re.compile(r"(?:[^\s,(){}]|\([^()]*\)|\{[^{}]*\})+")


class MarkdownFile(Struct, frozen=True):
    fields: dict[str, str]
    """Each value as it is written, by its key in lower case and without `-` and `_`."""
    body: str

    @classmethod
    def parse(cls, text: str) -> "MarkdownFile":
        found = _FRONT_MATTER.match(text)
        if found is None:
            return cls({}, text.strip())
        _, *parts = _KEY.split(_COMMENT_LINE.sub("", found[1]))
        fields: dict[str, str] = {}
        for key, value in zip(parts[::2], parts[1::2], strict=True):
            fields.setdefault(_plain(key), value)
        return cls(fields, text[found.end() :].strip())

    def text(self, key: str) -> str:
        """On one line. Empty if the field is missing."""
        written = self.fields.get(_plain(key), "")
        value = _value_of(written)
        return " ".join(well_formed(value if isinstance(value, str) else written).split())

    def flag(self, key: str, *, default: bool) -> bool:
        word = self.text(key).lower()
        return word in ("true", "yes", "on", "1") if word else default

    def names(self, key: str) -> list[str] | None:
        """A list, or names with commas or spaces between them. None if the field is empty."""
        written = self.fields.get(_plain(key), "")
        value = _value_of(written)
        if isinstance(value, list):
            return [well_formed(str(item)) for item in value]
        text = self.text(key)
        if text.startswith("[") and text.endswith("]"):
            text = text[1:-1]
        return [name.strip("\"'") for name in _ITEM.findall(text) if name != "-"] or None

    def having(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if self.text(key)]

    @property
    def description(self) -> str:
        """Without one, the first line of the text stands in."""
        return self.text("description") or well_formed(self.body.partition("\n")[0]).strip("# ")


def _plain(key: str) -> str:
    return re.sub("[-_]", "", key.lower())


def _value_of(written: str) -> object:
    if not _NEEDS_YAML.search(written):
        return written
    import yaml

    try:
        # BaseLoader builds only strings, lists and dicts, so `name: 2048` and `name: no` are text.
        # Without anchors, a short text cannot stand for a huge one.
        source = "key: " + written.lstrip(" \t")
        if any(isinstance(token, yaml.AnchorToken) for token in yaml.scan(source)):
            return written
        return yaml.load(source, yaml.BaseLoader)["key"]
    except (yaml.YAMLError, RecursionError):
        return written
