"""A file's bytes as text and back again, without loss and without guessing."""

import codecs
import re
from functools import cached_property

from msgspec import Struct

from covey.machine.errors import FileError

SNIFFED_BYTES = 8192

_BEYOND_ASCII = re.compile(r"[^\0-\x7f]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Encoding(Struct, frozen=True):
    bom: bytes
    codec: str
    errors: str
    """The handler under which what the codec cannot decode survives a round trip."""


_UNMARKED = Encoding(b"", "utf-8", "surrogateescape")
_MARKED = (
    Encoding(codecs.BOM_UTF8, "utf-8", "surrogateescape"),
    # The mark of UTF-32 LE begins with that of UTF-16 LE, so it must come first.
    Encoding(codecs.BOM_UTF32_LE, "utf-32-le", "surrogatepass"),
    Encoding(codecs.BOM_UTF32_BE, "utf-32-be", "surrogatepass"),
    Encoding(codecs.BOM_UTF16_LE, "utf-16-le", "surrogatepass"),
    Encoding(codecs.BOM_UTF16_BE, "utf-16-be", "surrogatepass"),
    Encoding(b"\x84\x31\x95\x33", "gb18030", "surrogateescape"),
)


def encoding_of(data: bytes) -> Encoding:
    """The encoding that the BOM names. Otherwise UTF-8, with other bytes kept as surrogates."""
    return next((marked for marked in _MARKED if data.startswith(marked.bom)), _UNMARKED)


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:SNIFFED_BYTES] and encoding_of(data) is _UNMARKED


def readable_text(data: bytes) -> str:
    """For showing, never for saving: no BOM, no CRLF, and U+FFFD for what does not decode."""
    encoding = encoding_of(data)
    return data[len(encoding.bom) :].decode(encoding.codec, "replace").replace("\r\n", "\n")


def mask_undecodable(text: str) -> str:
    """Put one U+FFFD for each piece that did not decode, so that offsets stay as they are."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


class Document(Struct, frozen=True, dict=True):
    """A text file, such that `encode(text)` gives back its very bytes."""

    text: str
    """Holds surrogates where the file did not decode: show it only through `mask_undecodable`."""
    encoding: Encoding

    @classmethod
    def decode(cls, data: bytes) -> "Document":
        if is_binary(data):
            raise FileError("The file is binary, or UTF-16 or UTF-32 with no BOM; it is not text.")
        encoding = encoding_of(data)
        try:
            return cls(data[len(encoding.bom) :].decode(encoding.codec, encoding.errors), encoding)
        except UnicodeDecodeError as error:
            place = len(encoding.bom) + error.start
            raise FileError(
                f"The file's BOM says {encoding.codec}, but byte {place} is not valid in it."
            ) from None

    def encode(self, text: str) -> bytes:
        return self.encoding.bom + text.encode(self.encoding.codec, self.encoding.errors)

    @cached_property
    def _encoding_unknown(self) -> bool:
        return self.encoding is _UNMARKED and _SURROGATE.search(self.text) is not None

    def admit(self, new: str, replacing: str = "") -> str:
        """Make new text fit to go into the file, or refuse it if its bytes would be a guess.

        If it repeats each U+FFFD that stood for a byte of what it replaces, those bytes come back.
        """
        masked = _SURROGATE.findall(replacing)
        between = new.split("\ufffd") if new.count("\ufffd") == len(masked) else [new]
        beyond_ascii = _BEYOND_ASCII.search("".join(between))
        if beyond_ascii and self._encoding_unknown:
            raise FileError(
                f"The file is not UTF-8 and has no BOM, so the bytes for {beyond_ascii[0]!r} in it "
                "are unknown. Keep the new text to ASCII, or convert the file first (iconv)."
            )
        return between[0] + "".join(map(str.__add__, masked, between[1:]))
