"""A `COVEY_HOME` that is set up for the scripted model."""

import tomlkit

PROTOCOLS = ("openai-chat", "openai-responses", "anthropic")


class ScriptedHome:
    """Change it before Covey starts, or between runs of the command.

    home.configure(mode="ask", retry={"attempts": 2})     tables are merged; None removes a key
    home.provider(protocol="anthropic", context_window=8000)
    home.add('[agents.x]\\ncommand = ["x"]')
    """

    def __init__(self, path, base_url, protocol):
        self.path = path
        self.config_file = path / "config.toml"
        self._config = {}
        path.mkdir(parents=True, exist_ok=True)
        retry = {"attempts": 6, "first_delay": 0.001}
        self.configure(model="test/scripted", mode="full", retry=retry)
        self.provider(protocol=protocol, base_url=base_url)

    def configure(self, **settings):
        _merge(self._config, settings)
        self.config_file.write_text(tomlkit.dumps(self._config), encoding="utf-8")

    def provider(self, name="test", /, **settings):
        self.configure(providers={name: settings})

    def add(self, toml):
        self.configure(**tomlkit.parse(toml).unwrap())


def _merge(table, changes):
    for key, value in changes.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, dict):
            _merge(table.setdefault(key, {}), value)
        else:
            table[key] = value
