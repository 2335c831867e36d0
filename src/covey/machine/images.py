"""Images are checked and shrunk as they enter, since one bad image fails every later request."""

import base64
import io
import re
from typing import TYPE_CHECKING

from covey.protocol.content import Image

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MAX_SIDE = 2_000
MAX_BYTES = 1_000_000
MAX_SOURCE_PIXELS = 64_000_000

_SIGNATURES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "GIF": rb"GIF8[79]a.{0,7}[^\t-~]",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM....\0\0\0\0",
    "TIFF": rb"II\*\0|MM\0\*",
    "AVIF": rb"\0...ftypavi[fs]",
}
_ANY_SIGNATURE = b"|".join(
    b"(?P<%b>%b)" % (kind.encode(), pattern) for kind, pattern in _SIGNATURES.items()
)
_TAKEN_BY_PROVIDERS = ("PNG", "JPEG", "GIF", "WEBP")
_ORIENTATION_TAG = 0x0112


def load_image(data: bytes, name: str) -> Image | None:
    """None if the bytes are not an image; ValueError if they are a broken or absurd one. Blocks."""
    kind = _sniff(data)
    if kind is None:
        return None
    try:
        kind, data = _fit(data, kind)
    # Pillow's decoders raise all manner of exceptions on damaged data.
    except Exception as error:
        raise ValueError(f"{name} cannot be used as a {kind} image: {error}.") from error
    return Image(f"image/{kind.lower()}", base64.b64encode(data).decode(), name)


def _sniff(data: bytes) -> str | None:
    found = re.match(_ANY_SIGNATURE, data, re.DOTALL)
    return found.lastgroup if found else None


def _fit(data: bytes, kind: str) -> tuple[str, bytes]:
    import PIL.Image
    import PIL.ImageOps

    try:
        picture = PIL.Image.open(io.BytesIO(data), formats=[kind])
    except PIL.UnidentifiedImageError:
        raise ValueError("its header is damaged") from None
    with picture:
        width, height = picture.size
        if width * height > MAX_SOURCE_PIXELS:
            limit = MAX_SOURCE_PIXELS // 10**6
            raise ValueError(f"{width}x{height} is over the limit of {limit} megapixels")
        picture.draft(None, (MAX_SIDE, MAX_SIDE))
        picture.load()
        if (
            kind in _TAKEN_BY_PROVIDERS
            and max(width, height) <= MAX_SIDE
            and len(data) <= MAX_BYTES
            and picture.mode != "CMYK"
            and not getattr(picture, "is_animated", False)
            and picture.getexif().get(_ORIENTATION_TAG, 1) == 1
        ):
            return kind, data
        PIL.ImageOps.exif_transpose(picture, in_place=True)
        return _shrink(picture, lossless=kind != "JPEG")


def _shrink(picture: "Picture", *, lossless: bool) -> tuple[str, bytes]:
    """PNG where that fits, for it keeps the text in screenshots sharp; otherwise JPEG."""
    import PIL.Image

    if picture.mode.startswith("I;16"):
        picture = picture.convert("I").point(lambda value: value / 256)
    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    if lossless and len(data := _encode(picture, "PNG")) <= MAX_BYTES:
        return "PNG", data
    if picture.mode == "RGBA":
        white = PIL.Image.new("RGBA", picture.size, "white")
        picture = PIL.Image.alpha_composite(white, picture).convert("RGB")
    while len(data := _encode(picture, "JPEG")) > MAX_BYTES:
        side = max(picture.size) * 3 // 4
        picture.thumbnail((side, side))
    return "JPEG", data


def _encode(picture: "Picture", kind: str) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, kind, quality=85, icc_profile=None)
    return buffer.getvalue()
