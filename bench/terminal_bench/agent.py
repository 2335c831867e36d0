"""The agent that Harbor loads. It runs in Harbor's Python, which need not have Covey."""

import asyncio
import json
import shlex
from pathlib import Path

from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template

HERE = Path(__file__).parent
INSTALLED = "/installed-agent"
PYTHON = f"{INSTALLED}/venv/bin/python"

INSTALL = f"""
set -e
export PATH="$PATH:{INSTALLED}/uv" UV_PYTHON_INSTALL_DIR={INSTALLED}/python
command -v uv || curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL={INSTALLED}/uv sh
uv venv --no-project --python 3.12 {INSTALLED}/venv
uv pip install --python {PYTHON} {INSTALLED}/covey-*.whl
chmod -R a+rX {INSTALLED}
"""
"""Covey gets a Python of its own, and leaves the task's alone."""

START = """
nohup {python} {installed}/solve.py {logs} {model} </dev/null >{logs}/covey.log 2>&1 &
echo $! >{logs}/pid
"""
STOP = "kill -USR1 $(cat {logs}/pid)"
WAIT = """
while [ ! -e {logs}/result.json ]; do
  kill -0 $(cat {logs}/pid) 2>/dev/null || {{ cat {logs}/covey.log; exit 1; }}
  sleep 1
done
"""


class Covey(BaseInstalledAgent):
    @staticmethod
    def name():
        return "covey"

    def get_version_command(self):
        return f"{INSTALLED}/venv/bin/covey --version"

    async def install(self, environment):
        wheels = list((HERE.parents[1] / "dist").glob("covey-*.whl"))
        if len(wheels) != 1:
            raise RuntimeError("dist/ must hold one wheel of Covey. Run `uv build --wheel`.")
        await self.ensure_system_dependencies(environment, ("bash", "curl", "git"))
        for file in (wheels[0], HERE / "solve.py"):
            await environment.upload_file(file, f"{INSTALLED}/{file.name}")
        await self.exec_as_root(environment, INSTALL)

    @with_prompt_template
    async def run(self, instruction, environment, context):
        if not self.model_name:
            raise ValueError("Name a model with --model PROVIDER/MODEL.")
        logs, model = self.environment_logs_dir, shlex.quote(self.model_name)
        task = self.logs_dir / "instruction.md"
        task.write_text(instruction, encoding="utf-8")
        await environment.upload_file(task, f"{logs}/task.md")
        start = START.format(python=PYTHON, installed=INSTALLED, logs=logs, model=model)
        try:
            await self.exec_as_agent(environment, start + WAIT.format(logs=logs))
        except asyncio.CancelledError:  # The time is up, so it must not work on while it is graded.
            await environment.exec((STOP + WAIT).format(logs=logs), timeout_sec=30)
            raise

    def populate_context_post_run(self, context):
        file = self.logs_dir / "result.json"
        if file.exists():
            result = json.loads(file.read_text())
            context.n_input_tokens = result["input_tokens"]
            context.n_cache_tokens = result["cached_tokens"]
            context.n_output_tokens = result["output_tokens"]
            context.cost_usd = result["cost"]
            context.metadata = {"outcome": result["outcome"], "error": result["error"]}
