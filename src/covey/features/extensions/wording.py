"""A session's extensions in plain text, for `/extensions` and `/reload`."""

import json
import shlex
from collections.abc import Iterator

from covey.protocol.extensions import ExtensionProblem
from covey.protocol.methods.extensions import ExtensionInfo, SessionExtensions


def untrusted_warning(folder: str) -> str:
    return (
        f"The project's extensions are ignored until you run `covey trust {shlex.quote(folder)}`."
    )


def load_failure(name: str, error: ExtensionProblem) -> str:
    off = f"extensions.off = {json.dumps([name], ensure_ascii=False)}"
    return (
        f"The extension {name} did not load: {str(error).rstrip('.')}. "
        f"Mend it, or switch it off with `{off}` in the home's config.toml."
    )


def as_text(found: SessionExtensions) -> str:
    lines = [line for extension in found.extensions for line in _lines_of(extension)]
    for template in found.templates:
        lines.append(f"- /{template.command.name} (template): {template.error or template.file}")
    lines += map(untrusted_warning, found.untrusted)
    return "\n".join(lines) or "This session has no extensions or prompt templates."


def _lines_of(extension: ExtensionInfo) -> Iterator[str]:
    yield f"- {extension.name} ({extension.source}): {extension.location}"
    if extension.error:
        yield f"  - Not loaded: {extension.error}"
    parts = {
        "Tools": [tool.name for tool in extension.tools],
        "Commands": [f"/{command.name}" for command in extension.commands],
        "Sections": extension.sections,
        "Hooks": extension.hooks,
    }
    yield from (f"  - {title}: {', '.join(names)}" for title, names in parts.items() if names)
    yield from (f"  - {problem}" for problem in extension.diagnostics)
