"""Numbers in sentences."""


def counted(number: int, noun: str) -> str:
    """As in "1 pair" and "1,200 pairs"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
