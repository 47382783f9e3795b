"""Numbers in sentences."""


def counted(number: int, one: str, many: str = "") -> str:
    """As in "1 pair" and "1,200 pairs". Give `many` where an s at the end does not make it, as for "rows have"."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"
