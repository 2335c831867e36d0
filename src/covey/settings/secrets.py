"""Provider keys and other secrets that Covey keeps."""

import msgspec

from covey.settings.home import Home
from covey.settings.storage import editing, mistake, read_text


class Secrets:
    """A file that only its owner can read. Errors never quote its content."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def get(self, name: str) -> str | None:
        return self._decode(read_text(self._home.secrets_file)).get(name)

    def set(self, name: str, value: str) -> None:
        self._change(name, value)

    def remove(self, name: str) -> None:
        self._change(name, None)

    def _change(self, name: str, value: str | None) -> None:
        with editing(self._home, self._home.secrets_file, private=True) as draft:
            self._home.path.chmod(0o700)
            secrets = self._decode(draft.text)
            if value is None:
                secrets.pop(name, None)
            else:
                secrets[name] = value
            draft.text = msgspec.json.format(msgspec.json.encode(secrets)).decode() + "\n"

    def _decode(self, text: str) -> dict[str, str]:
        try:
            return msgspec.json.decode(text.strip() or "{}", type=dict[str, str])
        except msgspec.DecodeError as error:
            cause = f"{error}. Mend the file, or delete it and enter the keys again."
            raise mistake(self._home.secrets_file, cause) from None
