"""The addresses at which providers have answered."""

from covey.store.table import Table


class Addresses(Table):
    def add(self, provider: str, address: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO addresses VALUES (?, ?)", (provider, address))

    def of(self, provider: str) -> list[str]:
        query = "SELECT address FROM addresses WHERE provider = ?"
        return [address for (address,) in self._db.execute(query, (provider,))]
