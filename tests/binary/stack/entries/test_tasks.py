"""Tasks, from the configuration and from small stand-ins for the kernels."""

import pytest

from tests.binary.stack.entries.support import START, entries, firmware, steps
from tests.binary.stack.support import AVR, M0, M4, M4F, RV32, analyse, build, gcc_frames, path_names
from tests.support import footprint, write

TASKS = """
typedef void (*task)(void *);
void sensor(void *p) { FRAME(200); for (;;); }
void radio(void *p) { FRAME(100); for (;;); }
void uart(void) { FRAME(300); }
"""
FREERTOS = """
task volatile pxCurrentTCB;
KEEP void xTaskCreate(task t, const char *name, unsigned depth) { pxCurrentTCB = t; }
"""
# As in FreeRTOS's ports, both end in a jump to what a task's stack holds.
SWITCHES = """
__attribute__((naked, noinline)) void vPortStartFirstTask(void) {
    __asm__("ldr r0, =pxCurrentTCB; ldr r0, [r0]; ldr r3, [r0]; msr psp, r0; bx r3");
}
__attribute__((naked)) void PendSV_Handler(void) {
    __asm__("ldr r0, =pxCurrentTCB; ldr r0, [r0]; ldr r3, [r0]; msr psp, r0; bx r3");
}
"""


def sizes(report):
    return {name: task["available"] for name, task in entries(report, "task").items()}


def test_a_configured_task_has_its_own_stack_and_only_the_frame_of_an_interrupt():
    elf = firmware(START + TASKS + "char room[512];", "uart", "-Wl,-u,sensor,-u,radio,-u,room")
    settings = 'size = 4096\ntasks = { sensor = "room", radio = "2K" }'
    report = analyse(elf, settings=settings)
    assert sizes(report) == {"sensor": 512, "radio": 2048}
    own = gcc_frames(elf)["sensor"]
    assert steps(entries(report, "task")["sensor"]) == [("sensor", own), ("[exception frame]", 32)]
    assert "sensor" not in path_names(report)

    given = analyse(elf, "--entry", "sensor", "--entry", "start", settings=settings)
    assert [(entry["name"], entry["kind"], entry["available"]) for entry in given["entries"]] == [
        ("sensor", "given", 512),
        ("start", "given", 4096),
    ]
    assert (given["depth"], given["notes"]) == (own, ["Interrupts are not counted with --entry."])


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("sensr = 64", "tasks names 'sensr', which is no function"),
        ('start = "gone"', "tasks.start names 'gone'"),
    ],
)
def test_a_task_or_a_stack_that_is_not_there_is_an_error(setting, problem):
    elf = firmware(START)
    write(".", {"footprint.toml": f"[targets.board.stack]\ntasks = {{ {setting} }}\n"})
    assert problem in footprint("stack", elf, status=2).err


def test_tasks_that_share_the_main_stack_pointer_take_whole_interrupts():
    source = f"""{TASKS}
        __attribute__((naked, noinline)) void resume(void *to) {{ __asm__("ldr sp, [r0]; pop {{r4, pc}}"); }}
        void start(void) {{ resume(sensor); }}"""
    report = analyse(firmware(source, "uart"), settings="tasks = { sensor = 1024 }")
    assert path_names(entries(report, "task")["sensor"]) == ["sensor", "[exception frame]", "uart"]


def test_a_task_on_risc_v_takes_whole_interrupts():
    source = START + TASKS + "__attribute__((interrupt)) void timer(void) { FRAME(50); }"
    elf = build(source, "-Wl,-u,sensor,-u,timer", compiler=RV32)
    report = analyse(elf, settings="tasks = { sensor = 1024 }")
    assert path_names(entries(report, "task")["sensor"]) == ["sensor", "timer"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "creation",
    [
        'void create(void) { xTaskCreate(sensor, "s", 128); xTaskCreate(radio, "r", 64); xTaskCreate(radio, "r", 90); }',
        """KEEP void spawn(unsigned words, task t) { xTaskCreate(t, "t", words); }
           void create(void) { spawn(128, sensor); spawn(64, radio); }""",
        """const struct row { const char *name; task t; short words; } rows[] = {{"s", sensor, 128}, {"r", radio, 64}};
           volatile int count;
           void create(void) { for (int i = 0; i < count; i++) xTaskCreate(rows[i].t, rows[i].name, rows[i].words); }""",
        """typedef struct { void *others[5]; unsigned bytes; } attributes;
           KEEP void osThreadNew(task t, void *p, const attributes *a) { xTaskCreate(t, "t", a->bytes / 4); }
           const attributes large = {.bytes = 512}, small = {.bytes = 256};
           void create(void) { osThreadNew(sensor, 0, &large); osThreadNew(radio, 0, &small); }""",
    ],
    ids=["direct", "wrapper", "table", "cmsis"],
)
def test_freertos_tasks_with_constant_arguments(creation, level):
    report = analyse(
        firmware(f"{TASKS}{FREERTOS}{creation} void start(void) {{ create(); for (;;); }}", "uart", level)
    )
    assert sizes(report) == {"sensor": 512, "radio": 256}
    assert report["notes"] == []


@pytest.mark.parametrize(
    ("compiler", "creator", "size"),
    [(AVR, "xTaskCreate", 300), (RV32, "xTaskCreate", 1200), (RV32, "xTaskCreatePinnedToCore", 300)],
)
def test_the_unit_of_a_freertos_stack(compiler, creator, size):
    source = f'{TASKS}{FREERTOS} void start(void) {{ xTaskCreate(sensor, "s", 300); for (;;); }}'
    assert sizes(analyse(build(source.replace("xTaskCreate", creator), compiler=compiler))) == {
        "sensor": size
    }


def test_the_idle_task_has_the_size_that_the_application_returns():
    source = f"""{TASKS}{FREERTOS}
        static void prvIdleTask(void *p) {{ for (;;); }}
        KEEP void vApplicationGetIdleTaskMemory(void **tcb, void **stack, unsigned *words) {{ *words = 70; }}
        void start(void) {{
            void *tcb, *stack; unsigned words;
            vApplicationGetIdleTaskMemory(&tcb, &stack, &words);
            xTaskCreate(prvIdleTask, "IDLE", words);
        }}"""
    assert sizes(analyse(firmware(source, "uart"))) == {"prvIdleTask": 280}


def test_what_is_not_constant_is_noted_until_the_configuration_gives_it():
    source = f"""{TASKS}{FREERTOS}
        KEEP void from_variable(task *t) {{ xTaskCreate(*t, "t", 64); }}
        void start(void) {{ xTaskCreate(sensor, "s", *(volatile int *)top); from_variable(*(task **)top); }}"""
    elf = firmware("extern char top[];" + source, "uart")
    report = analyse(elf)
    assert sizes(report) == {"sensor": None}
    assert "created from a variable in start" in report["notes"][0]
    assert "stack size of sensor is not known" in report["notes"][1]
    configured = analyse(elf, settings="tasks = { sensor = 400 }")
    assert (sizes(configured), len(configured["notes"])) == ({"sensor": 400}, 1)


def test_a_kernel_whose_tasks_were_not_found_is_noted():
    report = analyse(firmware(START + "void *pxCurrentTCB;" + SWITCHES, "PendSV_Handler"))
    assert report["notes"][0].startswith("Tasks are not counted")


@pytest.mark.parametrize(("compiler", "with_floats"), [(M0, (32, 36)), (M4F, (104, 100))])
def test_a_switch_saves_the_context_on_the_task_and_costs_the_main_stack_nothing(compiler, with_floats):
    source = f"""{TASKS}{FREERTOS}{SWITCHES}
        volatile float x;
        void filter(void *p) {{ for (;;) x *= 3; }}
        void (*volatile callback)(void) = uart;
        void start(void) {{
            callback = uart; xTaskCreate(sensor, "s", 128); xTaskCreate(filter, "f", 128); vPortStartFirstTask();
        }}"""
    report = analyse(firmware(source, "PendSV_Handler", compiler=compiler))
    assert report["bounded"] and "uart" not in path_names(report)
    tasks = entries(report, "task")
    assert steps(tasks["sensor"])[0] == ("[kept by the kernel]", 8)
    assert steps(tasks["sensor"])[-2:] == [("[exception frame]", 32), ("[saved context]", 36)]
    assert tuple(size for _, size in steps(tasks["filter"])[-2:]) == with_floats


def test_a_task_that_calls_its_parameter_may_call_a_configured_task():
    source = f"""{TASKS}{FREERTOS}
        void trampoline(void *p) {{ ((task)p)(0); NO_TAIL_CALL; }}
        void start(void) {{ pxCurrentTCB = sensor; xTaskCreate(trampoline, "t", 128); }}"""
    report = analyse(firmware(source, "[47] = 0"), settings="tasks = { sensor = 512 }")
    assert "sensor" in path_names(entries(report, "task")["trampoline"])


def test_riots_threads():
    source = f"""{TASKS}
        task volatile sched_threads;
        char room[640];
        KEEP void thread_create(char *stack, int size, int priority, int flags, task t) {{ sched_threads = t; }}
        void start(void) {{ thread_create(room, sizeof room, 7, 0, sensor); for (;;); }}"""
    assert sizes(analyse(firmware(source, compiler=M4))) == {"sensor": 640}


ZEPHYR = """
__asm__(".globl CONFIG_ISR_STACK_SIZE; .set CONFIG_ISR_STACK_SIZE, 2048");
task volatile current;
KEEP void k_thread_abort(void) { FRAME(150); }
KEEP void z_thread_entry(task t) { t(0); k_thread_abort(); for (;;); }
KEEP void z_setup_new_thread(void *thread, char *stack, unsigned size, task t) { current = t; }
KEEP void k_work_queue_start(char *stack, unsigned size) { z_setup_new_thread(0, stack, size, radio); }
struct { void *thread, *stack; unsigned size; task entry; } const _k_thread_data_id = {0, 0, 768, sensor};
void bg_thread_main(void *p) { k_work_queue_start(0, 640); }
void z_irq_spurious(void) { for (;;); }
struct { void *argument; void (*handler)(void); } _sw_isr_table[] = {{0, z_irq_spurious}, {0, uart}};
void _isr_wrapper(void) { _sw_isr_table[(int)current].handler(); NO_TAIL_CALL; }
void start(void) { FRAME(60); z_setup_new_thread(0, 0, 1024, bg_thread_main); z_thread_entry(bg_thread_main); }
"""


def test_zephyrs_threads_and_interrupts_are_called_by_its_wrappers():
    elf = firmware(
        TASKS + ZEPHYR, "_isr_wrapper, _isr_wrapper", "-Wl,-u,_k_thread_data_id,-u,CONFIG_ISR_STACK_SIZE"
    )
    report = analyse(elf)
    assert sizes(report) == {"bg_thread_main": 1024, "radio": 640, "sensor": 768}
    tasks = entries(report, "task")
    assert path_names(tasks["sensor"]) == ["z_thread_entry", "sensor", "[exception frame]"]
    assert path_names(tasks["radio"]) == ["z_thread_entry", "k_thread_abort", "[exception frame]"]
    assert list(entries(report, "interrupt")) == ["z_irq_spurious", "uart"]
    assert path_names(report) == ["[exception frame]", "_isr_wrapper", "uart"]
    assert (report["available"], report["bounded"], report["notes"]) == (2048, True, [])
    assert "sensor" not in path_names(entries(report, "reset")["start"])


def test_what_follows_zephyrs_empty_table_of_static_threads_is_no_thread():
    source = ZEPHYR.replace(
        "k_work_queue_start(0, 640);", "z_setup_new_thread(0, 0, 64, driver[(int)current]);"
    ).replace("void bg_thread_main", "const task driver[] = {sensor, radio}; void bg_thread_main")
    report = analyse(firmware(TASKS + source, "[47] = _isr_wrapper", "-Wl,-u,CONFIG_ISR_STACK_SIZE"))
    assert (sizes(report), report["notes"]) == ({"bg_thread_main": 1024}, [])


@pytest.mark.parametrize(("third", "size"), [(128, 512), (3, None)])
def test_a_copy_of_the_creator_may_have_lost_the_size_so_that_a_priority_is_in_its_place(third, size):
    source = f"""{TASKS}
        void xTaskCreate(task t, const char *name, unsigned depth) __asm__("xTaskCreate.constprop.0");
        {FREERTOS} void start(void) {{ xTaskCreate(sensor, "s", {third}); for (;;); }}"""
    assert sizes(analyse(firmware(source, "uart"))) == {"sensor": size}


def test_thread_local_variables_are_at_the_top_of_a_tasks_stack():
    elf = firmware(START + TASKS + "__thread char own[40];", "uart", "-Wl,-u,sensor,-u,own")
    task = entries(analyse(elf, settings="tasks = { sensor = 512 }"), "task")["sensor"]
    assert steps(task)[0] == ("[kept by the kernel]", 48)


def test_freertos_on_risc_v_saves_the_context_on_the_task_and_serves_interrupts_on_a_stack_of_their_own():
    source = f"""{TASKS}{FREERTOS}
        char xISRStack[512], *xISRStackTop = xISRStack + 512;
        __attribute__((naked)) void freertos_risc_v_trap_handler(void) {{
            __asm__("addi sp, sp, -124; lw sp, xISRStackTop; call uart; lw sp, pxCurrentTCB; addi sp, sp, 124; mret");
        }}
        void start(void) {{ xTaskCreate(sensor, "s", 128); for (;;); }}"""
    report = analyse(build(source, "-Wl,-u,freertos_risc_v_trap_handler", compiler=RV32))
    assert steps(entries(report, "task")["sensor"])[-1] == ("[saved context]", 124)
    handler = entries(report, "interrupt")["freertos_risc_v_trap_handler"]
    assert (handler["available"], handler["bounded"]) == (512, True)
