"""`covey prices`."""

from datetime import datetime

import click

from covey.cli.embedded import with_client
from covey.cli.output import say
from covey.protocol.methods.providers import PriceGet, PriceUpdate


@click.command(short_help="Show or update the list of models' prices.")
@click.option("--update", is_flag=True, help="Download the newest list.")
def prices(update: bool) -> None:
    """Show which list of prices and context windows is in use.

    It serves the models whose provider and settings give no price.
    """
    found = with_client(lambda client: client.call(PriceUpdate() if update else PriceGet()))
    if found.updated_at is None:
        say(f"The list that came with Covey has {found.models:,} models.")
        say(f"`covey prices --update` downloads a newer one from {found.url}.")
    else:
        when = datetime.fromtimestamp(found.updated_at / 1000).astimezone()
        say(f"The list downloaded on {when:%Y-%m-%d at %H:%M} has {found.models:,} models.")
