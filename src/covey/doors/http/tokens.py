"""The methods by which a person sees who is signed in, and the names that browsers go by."""

from covey.host.access import Access
from covey.host.table import Context, handles
from covey.protocol.methods.request import Done
from covey.protocol.methods.tokens import TokenInfo, TokenInfos, TokenList, TokenRevoke

# A browser also names those that it is built on, so in each table the first match counts.
_BROWSERS = {
    "Edg": "Edge",
    "OPR/": "Opera",
    "Firefox/": "Firefox",
    "FxiOS/": "Firefox",
    "Chrome/": "Chrome",
    "CriOS/": "Chrome",
    "Safari/": "Safari",
}
_SYSTEMS = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "Windows": "Windows",
    "Macintosh": "Mac",
    "CrOS": "ChromeOS",
    "Linux": "Linux",
}


def device_name(user_agent: str, address: str) -> str:
    """Such as `Safari, iPhone, 192.168.1.7`."""
    browser = next((name for mark, name in _BROWSERS.items() if mark in user_agent), "")
    system = next((name for mark, name in _SYSTEMS.items() if mark in user_agent), "")
    return ", ".join(filter(None, (browser, system, address)))


class TokenHandlers:
    def __init__(self, access: Access) -> None:
        self._access = access

    @handles(TokenList)
    async def list_tokens(self, ctx: Context[TokenInfos], request: TokenList) -> TokenInfos:
        own = ctx.exchange.caller if ctx.exchange else None
        return TokenInfos(
            [
                TokenInfo(token.id, token.kind, token.name, token.created_at, token.hash == own)
                for token in await self._access.tokens()
            ]
        )

    @handles(TokenRevoke)
    async def revoke(self, ctx: Context[Done], request: TokenRevoke) -> Done:
        before = await self._access.tokens()
        revoked = {token.hash for token in await self._access.revoke(request.token_id)}
        gone = [token for token in before if revoked & {token.hash, token.granted_by}]
        ctx.undo = lambda: self._access.restore(gone)
        return Done()
