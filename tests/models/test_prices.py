"""Updating the published list of prices."""

import json
import socket

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Site

from covey.models import prices as price_list
from covey.protocol.errors import CoveyError
from covey.protocol.methods.providers import PriceGet, PriceUpdate
from covey.testing import Say, Tokens
from tests.models.branches import newer_prices


@pytest.fixture
async def published(home):
    """What the address of the price list serves."""
    served = {"text": json.dumps(newer_prices())}

    async def answer(_):
        return web.Response(**served)

    app = web.Application()
    app.router.add_get("/prices", answer)
    async with Site(app) as site:
        home.configure(prices_url=str(site.make_url("/prices")), model="test/claude-next")
        yield served


async def test_a_new_model_gets_its_price_from_an_update(published, covey, session, model):
    model.respond(lambda _: Say("ok", usage=Tokens(1_000, 100)))
    await session.run("Before")
    assert (await session.summary()).usage.cost is None
    assert (await covey.call(PriceGet())).updated_at is None

    updated = await covey.call(PriceUpdate())
    await session.run("After")
    assert (updated.models, bool(updated.updated_at)) == (1, True)
    assert (await session.summary()).usage.cost == pytest.approx(0.01)

    for bad in ({"status": 503}, {"text": "<html>"}, {"text": "[]"}, {"text": '[{"id": 1}]'}):
        published.clear()
        published.update(bad)
        with pytest.raises(CoveyError, match="as they were"):
            await covey.call(PriceUpdate())
    assert await covey.call(PriceGet()) == updated


async def test_an_update_that_times_out_says_so(covey, home, monkeypatch):
    monkeypatch.setattr(price_list, "_DOWNLOAD_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        home.configure(prices_url=f"http://127.0.0.1:{silent.getsockname()[1]}/")
        with pytest.raises(CoveyError, match="timed out"):
            await covey.call(PriceUpdate())


@pytest.mark.parametrize("saved", ["{", json.dumps({"library": "0.0.1", "data": newer_prices()})])
async def test_a_damaged_list_or_one_from_before_an_upgrade_is_passed_over(covey, home, saved):
    (home.path / "prices.json").write_text(saved)
    prices = await covey.call(PriceGet())
    assert (prices.models > 100, prices.updated_at) == (True, None)
