"""What a server sent, as text for the model. Everything here blocks."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from covey.machine.local.files.encodings import encoding_of, readable_text
from covey.protocol.base import well_formed

MAX_HTML_BYTES = 2_000_000
MAX_HTML_TAGS = 40_000
"""Conversion takes time by the tag, and a thread cannot be cancelled."""

_UNSEEN = {"script", "style", "noscript", "template", "svg", "iframe", "title", "nav"}
_LINKS = {"a": "href", "img": "src"}


def decode(body: bytes, charset: str | None) -> str:
    """By the BOM, else by the declared charset, else as UTF-8."""
    if charset and not encoding_of(body).bom:
        with suppress(LookupError, ValueError):
            return well_formed(body.decode(charset, "replace")).replace("\r\n", "\n")
    return readable_text(body)


def clip_html(body: bytes) -> bytes:
    """As much of a page as is converted."""
    return b"<".join(body[:MAX_HTML_BYTES].split(b"<", MAX_HTML_TAGS)[:MAX_HTML_TAGS])


def html_to_markdown(body: bytes, charset: str | None, url: str) -> str:
    from bs4 import BeautifulSoup
    from bs4.dammit import EncodingDetector
    from markdownify import MarkdownConverter

    charset = charset or EncodingDetector.find_declared_encoding(body, is_html=True)
    # The leading tag stops Beautiful Soup from warning of text that looks like a URL or XML.
    page = BeautifulSoup("<!doctype html>" + decode(body, charset), "html.parser")
    title = page.title.get_text(strip=True) if page.title else ""
    for element in page.find_all(True):
        if element.name in _UNSEEN:
            element.extract()
        elif (attribute := _LINKS.get(element.name)) and element.has_attr(attribute):
            element[attribute] = _absolute(str(element[attribute]), url)
    converter = MarkdownConverter(
        heading_style="ATX", bullets="-", escape_underscores=False, escape_asterisks=False
    )
    try:
        markdown = converter.convert_soup(page)
    except RecursionError:
        markdown = page.get_text("\n", strip=True)
    if title and not page.h1:
        markdown = f"# {title}\n\n{markdown}"
    return well_formed(re.sub(r"\n{3,}", "\n\n", markdown).strip())


def _absolute(link: str, base: str) -> str:
    if link.startswith(("data:", "javascript:")):
        return ""
    try:
        return urljoin(base, link)
    except ValueError:
        return link
