"""Bit-field arithmetic, named as in the architecture manuals' pseudocode."""


def sign_extend(value: int, width: int) -> int:
    """Return the low `width` bits of a value, read as a two's complement number."""
    sign_bit = 1 << (width - 1)
    field = value & ((1 << width) - 1)
    return (field ^ sign_bit) - sign_bit
