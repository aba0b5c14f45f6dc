"""The reset handler and the interrupts of Cortex-M programs."""

import pytest

from tests.binary.stack.entries.support import START, entries, firmware, steps
from tests.binary.stack.support import M0, M4, M4F, analyse, gcc_frames, path_names

HANDLERS = """
void Default_Handler(void) { for (;;); }
void NMI_Handler(void) __attribute__((weak, alias("Default_Handler")));
void SVC_Handler(void) __attribute__((weak, alias("Default_Handler")));
void timer(void) { FRAME(100); }
void uart(void) { FRAME(200); }
"""


def test_each_handler_is_listed_once_and_the_deepest_comes_on_top():
    elf = firmware(START + HANDLERS, "NMI_Handler, 0, SVC_Handler, Default_Handler, timer, uart", compiler=M0)
    report, own = analyse(elf), gcc_frames(elf)
    assert list(entries(report, "reset")) == ["start"]
    depths = {name: entry["depth"] for name, entry in entries(report, "interrupt").items()}
    assert depths == {"Default_Handler": 32, "timer": 32 + own["timer"], "uart": 32 + own["uart"]}
    assert steps(report) == [("start", own["start"]), ("[exception frame]", 32), ("uart", own["uart"])]


@pytest.mark.parametrize(
    ("vectors", "levels", "nested"),
    [
        ("timer, uart", 0, []),
        ("timer, uart", 2, ["uart", "timer"]),
        ("timer, uart", 5, ["uart", "timer"]),
        ("timer, uart, uart", 2, ["uart", "uart"]),
    ],
)
def test_interrupts_nest_and_a_shared_handler_can_interrupt_itself(vectors, levels, nested):
    report = analyse(firmware(START + HANDLERS, vectors), settings=f"interrupt_levels = {levels}")
    assert [name for name in path_names(report) if name[0] != "["] == ["start", *nested]


@pytest.mark.parametrize(
    ("compiler", "body", "frame"), [(M4F, "x *= 3;", 104), (M4F, "", 32), (M4, "x *= 3;", 32)]
)
def test_the_exception_frame_has_the_fpus_registers_if_any_code_uses_them(compiler, body, frame):
    source = f"volatile float x; void start(void) {{ {body} for (;;); }} void tick(void) {{}}"
    report = analyse(firmware(source, "tick", compiler=compiler))
    assert entries(report, "interrupt")["tick"]["depth"] == frame


@pytest.mark.parametrize(("top", "padding"), [("top", [("[alignment]", 4)]), ("top - 4", [])])
def test_the_exception_frame_is_aligned(top, padding):
    source = '__attribute__((naked)) void start(void) { __asm__("push {r0}; b ."); } void tick(void) {}'
    report = analyse(firmware(source, "tick", top=top))
    assert steps(report) == [("start", 4), *padding, ("[exception frame]", 32), ("tick", 0)]


def test_a_table_goes_on_in_a_second_array_but_not_in_data_that_is_used():
    source = f"""{HANDLERS}
        __attribute__((section(".more"), used)) void *const device[80] = {{0, timer, uart}};
        void command(void) {{ FRAME(8); }}
        __attribute__((section(".more"))) void (*const commands[])(void) = {{command, 0}};
        volatile int n;
        void start(void) {{ commands[n](); for (;;); }}"""
    report = analyse(firmware(source, "NMI_Handler", "-fno-toplevel-reorder"))
    assert set(entries(report, "interrupt")) == {"Default_Handler", "timer", "uart"}


def test_the_reset_vector_wins_over_the_entry_point_of_the_file():
    source = START + "void for_debugger(void) { (*(void (**)(void))0x10000004)(); }"
    report = analyse(firmware(source, "", "-Wl,-e,for_debugger"))
    assert [entry["name"] for entry in report["entries"]] == ["start"]
    assert report["bounded"]


def test_each_of_several_tables_counts():
    source = f"""{START}{HANDLERS}
        void application(void) {{ FRAME(400); for (;;); }}
        __attribute__((section(".app_vectors"), used)) void *const second[] = {{(void *)0x20001000, application, uart}};
    """
    report = analyse(firmware(source, "timer", script=".app_vectors : { KEEP(*(.app_vectors)) } > FLASH"))
    assert set(entries(report, "reset")) == {"start", "application"}
    assert path_names(report) == ["application", "[exception frame]", "uart"]


def test_a_secure_program_also_pushes_its_other_registers():
    source = START + "__attribute__((cmse_nonsecure_entry)) void service(void) {} void tick(void) {}"
    flags = ("-mcpu=cortex-m23", "-mcmse", "-Wl,--section-start=.gnu.sgstubs=0x8000")
    assert entries(analyse(firmware(source, "tick", *flags)), "interrupt")["tick"]["depth"] == 72
