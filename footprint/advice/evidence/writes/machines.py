"""What the effects of `binary.stack` leave out about each processor, since it does not matter for the stack."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from footprint.binary.elf import EM_ARM, EM_RISCV, EM_X86_64
from footprint.binary.stack import effects
from footprint.binary.stack.effects import Effect
from footprint.binary.stack.state import SP, TEMPORARY, Operand


class Machine(NamedTuple):
    """The patterns are for an instruction's text: its mnemonic, a space and its operands."""

    results: tuple[str, ...]  # the register of a result, and any for the second member of a small struct
    leaks: re.Pattern[
        str
    ]  # the registers in the group `operands` go somewhere unseen, or are written through
    mixes: re.Pattern[str]  # every operand is a source, the first too
    derives: re.Pattern[str]  # the first operand is made of the others' bits, as when an address is masked
    reads_frame: re.Pattern[str]  # it may load an address from the stack into a register that is not followed
    stores: re.Pattern[str]  # it surely writes to the memory that it names


MACHINES = {
    EM_ARM: Machine(
        results=("r0",),
        leaks=re.compile(r"(?:vmov\S* (?=[sdq]\d)|vdup|msr|mcr|[su]mlal|umaal)(?P<operands>.*)"),
        mixes=re.compile(r"(?:and|bic|orr|eor|adc|sbc|[al]s[lr]|ror)\S* \w+, #?\w+$|bfi"),
        derives=re.compile(r"(?:and|or[rn]|eor|bic|mvn|[al]s[lr]|ror|[su]bfx|[su]xt[bh]|rev|rbit)\S* "),
        reads_frame=re.compile(r"vld\S* \W*d\d.*(?:sp|r7|fp)"),
        stores=re.compile(r"v?str"),
    ),
    EM_RISCV: Machine(
        results=("a0", "a1"),
        leaks=re.compile(r"(?:amo|sc\.|csrr?[wsc]|fmv\.\w\.x|v(?!l|set))(?P<operands>.*)"),
        mixes=re.compile(r"c\.(?:x?or|andi?|addw|s[lr][la]i) "),
        derives=re.compile(r"(?:(?:and|x?or|s[lr][la])i?|not|[sz]ext\S*) "),
        reads_frame=re.compile(r"vl"),
        stores=re.compile(r"(?:c\.)?f?s[bhwd] "),
    ),
    EM_X86_64: Machine(
        results=("rax", "rdx"),
        leaks=re.compile(
            r"(?:(?:lock )?(?:add|sub|x?or|and|movnti) \w+ ptr [^,]+"
            r"|\w+ [xyz]mm\d+(?=[^\[]*$)|(?:lock )?(?:xchg|xadd|cmpxchg\w*))(?P<operands>.*)"
        ),
        mixes=re.compile(r"(?:and|x?or|s[ah][lr]|inc|dec|neg|not|adc|sbb) (?!(\w+), \1$)\w+(?:, \w+)?$"),
        derives=re.compile(r"movzx \w+, \w+$"),
        reads_frame=re.compile(r"(?:\w+ [xyz]mm\d+,.*\[r[sb]p)"),
        stores=re.compile(r"(?:mov\w*|add|sub|inc|dec|x?or|and) \w+ ptr "),
    ),
}

_X86_LOW_HALF = re.compile(r"e([a-d]x|[sd]i|bp)|r(\d+)d")
_X86_CHANGE_IN_FRAME = re.compile(
    r"(?P<name>add|sub|inc|dec|x?or|and) qword ptr \[(?P<base>r[bs]p)(?P<offset> [+-] \w+)?\](?:, (?P<source>\w+))?$"
)


def change_in_frame(text: str) -> list[Effect] | None:
    """Return the effects of x86-64's arithmetic on a word of the frame, which `binary.stack` only forgets."""
    found = _X86_CHANGE_IN_FRAME.match(text)
    if not found:
        return None
    base = SP if found["base"] == "rsp" else found["base"]
    offset, source = int((found["offset"] or "0").replace(" ", ""), 0), found["source"] or ""
    change = effects.overwrite(TEMPORARY, TEMPORARY)
    if found["name"] in ("add", "sub") and source[0].isdigit():
        change = effects.COMBINATIONS[found["name"]](TEMPORARY, TEMPORARY, int(source, 0))
    return [effects.load(TEMPORARY, base, offset, 8), change, effects.store(TEMPORARY, base, offset, 8)]


def operands_in(text: str) -> Iterator[Operand]:
    """Yield the numbers and the words in a text. x86-64's name for the lower half of a register becomes the whole."""
    for word in re.findall(r"\w+", text):
        if half := _X86_LOW_HALF.fullmatch(word):
            yield f"r{half[1] or half[2]}"
        else:
            yield int(word, 16) if word.startswith("0x") else word
