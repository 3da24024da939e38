"""Numbers in messages and pages."""


def counted(count: int, plural: str) -> str:
    """Such as "1 image" and "1,200 images"."""
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"
