"""Handlers that a Cortex-M program installs while it runs."""

import pytest

from tests.binary.stack.entries.support import entries, firmware
from tests.binary.stack.support import M0, M4, analyse, path_names
from tests.support import footprint, write

COMMON = """
typedef void (*handler)(void);
#define VTOR (*(handler *volatile *)0xE000ED08)
__attribute__((aligned(256))) handler in_ram[48];
void uart(void) { FRAME(200); }
void timer(void) { FRAME(100); }
handler volatile chosen = timer;
"""


@pytest.mark.parametrize("compiler", [M0, M4])
@pytest.mark.parametrize(
    ("helper", "installation"),
    [
        ("", "VTOR[20] = uart;"),
        ("", "in_ram[20] = uart;"),
        ("KEEP void attach(int n, handler h) { VTOR[16 + n] = h; }", "attach(4, uart);"),
        ("KEEP void attach(int n, handler h) { in_ram[16 + n] = h; }", "attach(4, uart);"),
        (
            "KEEP void irq_add_shared_handler(int n, handler h) { chosen = h; }",
            "irq_add_shared_handler(4, uart);",
        ),
    ],
)
def test_a_constant_that_is_put_into_the_table_is_a_handler(compiler, helper, installation):
    source = f"""{COMMON}{helper}
        KEEP void move(void) {{ VTOR = in_ram; }}
        KEEP void set_up(void) {{ {installation} }}
        void start(void) {{ move(); set_up(); for (;;); }}"""
    report = analyse(firmware(source, compiler=compiler))
    assert list(entries(report, "interrupt")) == ["uart"]
    assert path_names(report)[-1] == "uart"
    assert len(report["notes"]) == 1 and "installed at run time" in report["notes"][0]


def test_a_handler_from_a_variable_is_noted_and_can_be_named():
    source = f"""{COMMON}
        KEEP void NVIC_SetVector(int n, handler h) {{ VTOR[16 + n] = h; }}
        KEEP void set_up(handler h) {{ NVIC_SetVector(1, h); }}
        void start(void) {{ set_up(*(handler *)VTOR[0]); NVIC_SetVector(2, uart); for (;;); }}"""
    elf = firmware(source, "", "-Wl,-u,timer")
    report = analyse(elf)
    assert list(entries(report, "interrupt")) == ["uart"]
    assert "installed from a variable in start." in report["notes"][0]
    assert list(entries(analyse(elf, settings='interrupts = ["tim*"]'), "interrupt")) == ["uart", "timer"]

    write(".", {"footprint.toml": '[targets.board.stack]\ninterrupts = ["gone"]\n'})
    assert "stack.interrupts names 'gone'" in footprint("stack", elf, status=2).err


def test_a_second_table_in_flash_that_vtor_is_set_to():
    source = f"""{COMMON}
        const handler other[20] = {{[19] = uart}};
        void start(void) {{ VTOR = (handler *)other; for (;;) chosen(); }}"""
    assert list(entries(analyse(firmware(source)), "interrupt")) == ["uart"]


def test_a_table_in_ram_that_starts_with_handlers_and_gets_more():
    source = f"""{COMMON}
        void start(void);
        handler vector_table[48] = {{(handler)0x20004000, start, timer}};
        KEEP void set_up(void) {{ vector_table[30] = uart; }}
        void start(void) {{ VTOR = vector_table; set_up(); for (;;); }}"""
    assert list(entries(analyse(firmware(source, "[47] = 0")), "interrupt")) == ["timer", "uart"]
