"""A search's findings as the model and the person read them."""

import re
import textwrap
from collections.abc import Collection

from covey.models.search import Findings, Source
from covey.protocol.base import well_formed
from covey.protocol.web_search import SUMMARY_HEADING

SOURCES_SHOWN = 12
SUMMARY_LENGTH = 6_000
TITLE_LENGTH, EXCERPT_LENGTH = 200, 400

_ADDRESS = re.compile(r"https?://\S{1,2000}")


def sources_of(findings: Findings) -> list[Source]:
    """Each web address once, the cited ones first."""
    by_url: dict[str, Source] = {}
    for source in (*findings.cited, *findings.sources):
        if _ADDRESS.fullmatch(source.url):
            by_url.setdefault(source.url, source)
    return list(by_url.values())


def report(findings: Findings, denied: Collection[str]) -> str:
    """`protocol.web_search.sources_in` and the web app read the sources back from this."""
    sources = [source for source in sources_of(findings) if source.url not in denied]
    parts = [_entry(number, each) for number, each in enumerate(sources[:SOURCES_SHOWN], 1)]
    summary = findings.summary.strip()[:SUMMARY_LENGTH]
    if denied:  # The summary may repeat what those pages say, so it goes too.
        parts.append(f"[Left out, as the user's rules deny their hosts: {len(denied)}.]")
    elif summary and (sources or findings.searches):  # A feed, as of the weather, has no address.
        parts.append(SUMMARY_HEADING + textwrap.indent(summary, "> "))
    return well_formed("\n\n".join(parts)) or "The search found nothing."


def _entry(number: int, source: Source) -> str:
    title, excerpt = _line(source.title, TITLE_LENGTH), _line(source.excerpt, EXCERPT_LENGTH)
    entry = f"{number}. {title or 'Untitled'}\n   {source.url}"
    return f"{entry}\n   > {excerpt}" if excerpt else entry


def _line(text: str, length: int) -> str:
    return " ".join(text.split())[:length]
