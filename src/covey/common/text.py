"""Shortening a text whose start and end both matter."""


def cut_middle(text: str, characters: int, gap: str = "\n[{:,} characters left out]\n") -> str:
    """Keep at most so many characters. `gap` is formatted with the number that were cut."""
    if len(text) <= characters:
        return text
    half = characters // 2
    return text[:half] + gap.format(len(text) - 2 * half) + text[len(text) - half :]
