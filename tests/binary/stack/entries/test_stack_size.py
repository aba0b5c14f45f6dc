"""Where the size of the main stack comes from."""

import pytest

from tests.binary.stack.entries.support import START, firmware
from tests.binary.stack.support import analyse
from tests.support import footprint, write

END = "ORIGIN(RAM) + LENGTH(RAM)"


@pytest.mark.parametrize(
    ("script", "size"),
    [
        (".stack (NOLOAD) : ALIGN(8) { . += 2048; top = .; } > RAM", 2048),
        (".stack (NOLOAD) : { . += 1024; } > RAM", 1024),
        ("CSTACK (NOLOAD) : ALIGN(8) { . += 640; top = .; } > RAM", 640),
        (".stack_dummy (COPY) : { . += 768; } > RAM", 768),
        (f"__StackTop = {END}; __StackLimit = __StackTop - 512;", 512),
        (f"__StackTop = {END}; __StackLimit = __StackTop - 8K; __StackBottom = __StackTop - 2K;", 2048),
        (f"_stack_start = {END}; _stack_end = _stack_start - 3000;", 3000),
        ("_Min_Stack_Size = 0x400; ._user_heap_stack (NOLOAD) : { . += 0x600; } > RAM", 1024),
        ("__stack_size = 0x300;", 768),
        ("._user_heap_stack (NOLOAD) : { . += 0x600; top = .; } > RAM", None),
        ("__StackTop = 0x10001000; __StackLimit = 0x10000000;", None),
        (f"_estack = {END};", None),
    ],
)
def test_the_linker_script_gives_the_size_or_nothing_does(script, size):
    assert analyse(firmware(START, script=script))["available"] == size


def test_the_array_that_the_stack_pointer_starts_at_the_end_of():
    elf = firmware(START + "static long long room[100];", top="room + 100", script="__stack_size = 64;")
    assert analyse(elf)["available"] == 800


@pytest.mark.parametrize(
    ("setting", "size"), [("3000", 3000), ('"2K"', 2048), ('"room"', 800), ('".mine"', 96), ('"LIMIT"', 70)]
)
def test_the_configuration_wins(setting, size):
    script = ".mine (NOLOAD) : { . += 96; } > RAM LIMIT = 70;"
    elf = firmware(START + "long long room[100];", top="room + 100", script=script)
    assert analyse(elf, settings=f"size = {setting}")["available"] == size


@pytest.mark.parametrize(("name", "problem"), [("gone", "is no symbol or section"), ("top", "has no size")])
def test_a_size_that_names_nothing_is_an_error(name, problem):
    elf = firmware(START, script=".mine (NOLOAD) : { . += 96; top = .; } > RAM")
    write(".", {"footprint.toml": f'[targets.board.stack]\nsize = "{name}"\n'})
    assert f"stack.size names '{name}', which {problem}" in footprint("stack", elf, status=2).err


@pytest.mark.parametrize(("frame", "size"), [(15000, None), (15400, 16384 - 1000), (60000, 16384 - 1000)])
def test_with_no_size_the_free_ram_counts_once_it_is_too_small(frame, size):
    source = f"volatile char used[1000]; void start(void) {{ FRAME({frame}); for (;;) used[0]++; }}"
    assert analyse(firmware(source))["available"] == size
