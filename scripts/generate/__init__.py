"""Derives the JSON Schema, the TypeScript types and the reference page from `covey.protocol`."""

from pathlib import Path

from scripts.generate import reference, schema, typescript

ROOT = Path(__file__).resolve().parents[2]


def generated_files() -> dict[Path, str]:
    """What each generated file should hold."""
    return {
        ROOT / "docs/reference/api.schema.json": schema.render(),
        ROOT / "docs/reference/api-reference.md": reference.render(),
        ROOT / "web/src/api/types.ts": typescript.render(),
    }
