"""Browsing and trusting folders."""

import asyncio
import os
from pathlib import Path

from covey.features.mcp.servers.places import project_files
from covey.host.paths import existing_folder
from covey.host.table import Context, handles
from covey.machine.local.paths import spell
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.search import find_paths
from covey.protocol.errors import invalid
from covey.protocol.methods.folders import Folder, FolderFind, FolderGet, FolderTrust, Paths

MAX_PATHS = 50


@handles(FolderGet)
async def get_folder(ctx: Context[Folder], request: FolderGet) -> Folder:
    folder = existing_folder(ctx.host.cwd, request.path or ".", "$.path")
    return await asyncio.to_thread(_describe, ctx.host.settings, folder)


@handles(FolderTrust)
async def trust_folder(ctx: Context[Folder], request: FolderTrust) -> Folder:
    folder = existing_folder(ctx.host.cwd, request.path, "$.path")
    await asyncio.to_thread(ctx.host.settings.trust.set, folder, request.trusted)
    return await asyncio.to_thread(_describe, ctx.host.settings, folder)


@handles(FolderFind)
async def find_in_folder(ctx: Context[Paths], request: FolderFind) -> Paths:
    folder = existing_folder(ctx.host.cwd, request.path, "$.path")
    return Paths(await find_paths(folder, request.query, MAX_PATHS))


def _describe(settings: LocalSettings, folder: Path) -> Folder:
    with_servers = (owner for owner, _ in project_files(settings, folder))
    untrusted = [owner for owner in with_servers if not settings.trust.is_trusted(owner)]
    ignored = min(filter(None, [settings.ignored_project(folder), *untrusted]), default=None)
    return Folder(
        path=str(folder),
        parent=None if folder.parent == folder else str(folder.parent),
        folders=_folder_names(folder),
        trusted=settings.trust.is_trusted(folder),
        needs_trust=ignored is not None,
        to_trust=None if ignored is None else str(ignored),
    )


def _folder_names(folder: Path) -> list[str]:
    """Leaves out names that are not UTF-8, since no request could name them."""
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if os.path.isdir(entry)]
    except OSError as error:
        raise invalid(f"Cannot list {folder}: {error.strerror}.", field="$.path") from None
    return sorted((name for name in names if spell(name) == name), key=str.casefold)
