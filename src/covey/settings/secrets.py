"""Provider keys and other secrets that Covey keeps."""

from covey.settings.home import Home
from covey.settings.storage import JsonFile


class Secrets:
    """A file that only its owner can read. Errors never quote its content."""

    def __init__(self, home: Home) -> None:
        self._home = home
        remedy = "Mend the file, or delete it and enter the keys again."
        self._file = JsonFile(home, home.secrets_file, dict[str, str], remedy, private=True)

    def get(self, name: str) -> str | None:
        return self._file.read().get(name)

    def all(self) -> dict[str, str]:
        return self._file.read()

    def set(self, name: str, value: str) -> None:
        with self._file.editing() as secrets:
            self._home.path.chmod(0o700)
            secrets[name] = value

    def remove(self, name: str) -> None:
        with self._file.editing() as secrets:
            secrets.pop(name, None)
