"""Puts the built web app into the wheel and the sdist, so that neither needs Node to install."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

STATIC = "src/covey/doors/http/static"


class WebAppHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        unpacked_sdist = (root / "PKG-INFO").exists()
        if not unpacked_sdist:
            build_web_app(root / "web", root / STATIC)
        build_data["artifacts"].append(f"/{STATIC}")


def build_web_app(web: Path, output: Path) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise RuntimeError("Building Covey from a checkout needs Node.js 20.19 or later, with npm.")
    if not (web / "node_modules").exists():
        subprocess.run([npm, "ci"], cwd=web, check=True)
    options = ["--emptyOutDir", "--outDir", str(output)]
    subprocess.run([npm, "run", "build", "--", *options], cwd=web, check=True)
