"""Telling the names of ordinary code and data from those of tables that a linker script keeps.

`roots` asks. Names are compared word by word, because `.params`, `.context` and `.metadata` have nothing to do with
RAM, text or data.
"""

import re

# What a compiler calls its sections. The rest of such a name is a symbol's, and says nothing.
_COMPILERS_SECTION = re.compile(
    r"\.(?:text|literal|progmem|gnu\.linkonce|[slt]?(?:ro)?data\d?|[slt]?bss\d?)(?:\.|$)|\.L"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CONTENT = r"(?:s?ro|rw|no|[seltx])?(?:text|data|bss|code)|s?common|heap|stack|noinit|literal|i?got|i?plt"
_MEMORY = (
    r"(?:[idx]?tcm|ccm|axi|ahb|bkp|ext|sys|spi|fast|oc|sd|ps|nv|[idxlmf])?s?ram|[a-z]+iram|[id]?rom|eeprom|[id]?tcm|ccm"
    r"|(?:ext|q?spi)?flash"
)
_ORDINARY_WORD = re.compile(
    rf"[se]?i?(?:{_MEMORY})(?:{_CONTENT}|func(?:tion)?s?)?|(?:fast|si)?(?:{_CONTENT})"
)
# These are kept wherever they lie: .flash_config, .rom_header, .text_signature.
_KEPT_WORD = re.compile(
    r"config|cfg|header|hdr|(?:app)?desc|info|version|signature|param(?:eter)?s?|table|keep|vectors?"
)


def is_compilers_section(name: str) -> bool:
    """Return whether a section is named as a compiler names it by default."""
    return _COMPILERS_SECTION.match(name) is not None


def is_ordinary_section(name: str) -> bool:
    """Return whether a section's name is one for code or data in general, such as .text.main or .dtcm_bss."""
    return is_compilers_section(name) or is_ordinary_marker(name)


def is_ordinary_marker(name: str) -> bool:
    """Return whether a name such as __data_start is that of the bound of a memory or an ordinary section."""
    words = [word.lower() for word in _WORD.findall(name)]
    return any(map(_ORDINARY_WORD.fullmatch, words)) and not any(map(_KEPT_WORD.fullmatch, words))
