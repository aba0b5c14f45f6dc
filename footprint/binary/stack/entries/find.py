"""Finding a program's entry points."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from footprint.binary.elf import EM_AARCH64, EM_ARM, EM_AVR, EM_RISCV, SHF_TLS
from footprint.binary.references.address_space import ARM
from footprint.binary.stack.entries import kernels, notes, zephyr
from footprint.binary.stack.entries.arguments import ConstantCalls, argument
from footprint.binary.stack.entries.avr import avr_hardware
from footprint.binary.stack.entries.configured import configured_functions, configured_size
from footprint.binary.stack.entries.cortex_m import cortex_m_hardware, exception_frame
from footprint.binary.stack.entries.entry_point import (
    EXCEPTION_FRAME_LABEL,
    KERNEL_LABEL,
    EntryPoint,
    EntryPoints,
    Hardware,
    Wrapper,
    labelled,
)
from footprint.binary.stack.entries.hosted import hosted_hardware
from footprint.binary.stack.entries.instructions import find_instructions, first_stack_pointer
from footprint.binary.stack.entries.ram_vectors import add_installed_handlers
from footprint.binary.stack.entries.stack_size import main_stack_size, room_below
from footprint.binary.stack.entries.symbols import Symbols
from footprint.binary.stack.entries.task_context import find_switching_handlers, find_task_context, writers_of
from footprint.binary.stack.entries.tasks import Tasks
from footprint.binary.stack.entries.trap_vectors import add_aarch64_handlers, add_riscv_handlers
from footprint.binary.stack.entries.vector_tables import find_vector_tables
from footprint.binary.stack.function import Transfer
from footprint.binary.stack.indirect.resolver import IndirectCallResolver
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import EntryKind, PathStep
from footprint.binary.stack.settings import StackSettings
from footprint.binary.stack.values import Loaded, Sum, Value
from footprint.binary.stack.walker import FunctionWalks

# Where the ELF file's entry point is no code, as on an i.MX RT, whose boot ROM reads a header there.
_RESET_NAMES = ("Reset_Handler", "ResetHandler", "reset_handler", "_start", "main")
_LONG_JUMPS = ("longjmp", "_longjmp", "__longjmp")
_THREAD_LOCAL_ALIGNMENT = 16


def find_entry_points(
    program: Program,
    *,
    walks: FunctionWalks,
    resolver: IndirectCallResolver,
    settings: StackSettings,
    given: Sequence[str],
) -> EntryPoints:
    """Return the entry points that were detected or configured, or those that are `given` in their place."""
    return _EntryFinder(program, walks, resolver, settings).find(given)


class _EntryFinder:
    def __init__(
        self, program: Program, walks: FunctionWalks, resolver: IndirectCallResolver, settings: StackSettings
    ) -> None:
        self._program = program
        self._walks = walks
        self._resolver = resolver
        self._settings = settings
        self._symbols = Symbols(program)
        self._calls = ConstantCalls(program, resolver)
        self._is_zephyr = zephyr.is_zephyr(self._symbols)
        self._hardware = self._find_hardware()
        self._tasks = Tasks(program, self._symbols, walks, self._calls, settings)

    def find(self, given: Sequence[str]) -> EntryPoints:
        hardware, symbols = self._hardware, self._symbols
        detected = [*self._resets(), *self._interrupts(), *self._task_entries()]
        entries, remarks = detected, list(self._notes())
        if given:
            entries = list(self._given(given))
            remarks = [notes.NOT_WITH_GIVEN] if hardware.handlers else []
        return EntryPoints(
            entries=tuple(entries),
            outside_callers=frozenset(entry.address for entry in (*detected, *entries)),
            only_started=frozenset(self._only_started()),
            scheduler_starts=frozenset(symbols.functions(*kernels.SCHEDULER_STARTS)),
            context_switches=frozenset(symbols.functions(*kernels.CONTEXT_SWITCHES)),
            returns_by_jump=frozenset(find_switching_handlers(self._program, self._walks, hardware)).union(
                symbols.functions(*_LONG_JUMPS)
            ),
            without_fpu=hardware.without_fpu,
            interrupt_alignment=hardware.alignment,
            misalignment=-(self._stack_pointer or 0) % hardware.alignment,
            notes=tuple(remarks),
        )

    # The processor

    def _find_hardware(self) -> Hardware:
        program, symbols = self._program, self._symbols
        hardware = hosted_hardware(program, symbols) or self._bare_hardware()
        for name in self._settings.rules.interrupts:
            for handler in configured_functions(program, self._settings, name, key="interrupts"):
                hardware.handlers[handler] = hardware.handlers[handler] or 1
        if not hardware.handlers and not hardware.notes:
            hardware.notes.append(notes.NO_INTERRUPTS)
        return hardware

    def _bare_hardware(self) -> Hardware:
        program, symbols, machine = self._program, self._symbols, self._program.elf.machine
        hardware = avr_hardware(program, symbols) if machine == EM_AVR else None
        hardware = hardware or (self._arm_hardware() if machine == EM_ARM else Hardware({}))
        if not hardware.resets:
            reset = self._entry_of_file()
            hardware.resets[reset] = None if machine == EM_AVR else first_stack_pointer(program, reset)
        if machine == EM_RISCV:
            add_riscv_handlers(hardware, program, self._walks, self._calls)
        elif machine == EM_AARCH64:
            add_aarch64_handlers(hardware, program, self._calls)
        return hardware

    def _arm_hardware(self) -> Hardware:
        program, symbols = self._program, self._symbols
        tables = find_vector_tables(program)
        entry = program.code_piece_at(self._entry_of_file())
        if not tables and entry and program.space.mode_at(entry, self._entry_of_file()) == ARM:
            # Start-up code changes the mode in order to give each a stack.
            changes_mode = any(
                listing.instructions[index][3].startswith(("#", "cpsr_c", "cpsr_fsxc"))
                for listing, index in find_instructions(program, "cps", "msr")
            )
            return (
                Hardware({}, has_one_stack=False, notes=[notes.OWN_STACKS]) if changes_mode else Hardware({})
            )
        hardware = cortex_m_hardware(program, tables)
        if not self._is_zephyr:
            add_installed_handlers(
                hardware,
                program=program,
                symbols=symbols,
                walks=self._walks,
                resolver=self._resolver,
                known_tables={table.places.start for table in tables},
            )
        elif "CONFIG_FPU_SHARING" not in symbols:
            # It tells the processor not to save the FPU's registers.
            hardware.exception_frame = exception_frame(program, has_fpu=False)
        return hardware

    def _entry_of_file(self) -> int:
        program = self._program
        entry = program.space.without_thumb_bit(program.elf.entry)
        if program.code_piece_at(entry):
            return entry
        return next(iter(self._symbols.functions(*_RESET_NAMES)), entry)

    @property
    def _stack_pointer(self) -> int | None:
        return next(iter(self._hardware.resets.values()))

    def _main_stack_size(self, stack_pointer: int | None) -> int | None:
        size = self._settings.rules.size
        if size is not None:
            return configured_size(self._program, self._settings, size, key="size", setting="size")
        if self._is_zephyr:
            return self._symbols.number("CONFIG_ISR_STACK_SIZE")
        if not self._hardware.has_one_stack:
            return None
        return main_stack_size(self._program, self._symbols, stack_pointer)

    # The entries

    def _entry(self, kind: EntryKind, address: int, available: int | None) -> EntryPoint:
        return EntryPoint(self._program.owner_at(address).name, kind, address, available)

    def _resets(self) -> Iterator[EntryPoint]:
        """Zephyr keeps interrupts locked until it has left this stack to them."""
        sizes = {pointer: self._main_stack_size(pointer) for pointer in set(self._hardware.resets.values())}
        for address, stack_pointer in self._hardware.resets.items():
            entry = self._entry(EntryKind.RESET, address, sizes[stack_pointer])
            if entry.available is None and self._hardware.has_one_stack:
                entry = replace(entry, room=room_below(self._program, stack_pointer))
            yield replace(entry, takes_interrupts=not self._is_zephyr, unpushed=self._hardware.unpushed)

    def _interrupts(self) -> Iterator[EntryPoint]:
        hardware, symbols = self._hardware, self._symbols
        own_stacks = [symbol.size for symbol in symbols.named(kernels.INTERRUPT_STACK)]
        available = own_stacks[0] if own_stacks else self._main_stack_size(self._stack_pointer)
        below = labelled(EXCEPTION_FRAME_LABEL, hardware.exception_frame)
        wrappers = symbols.functions(zephyr.INTERRUPT_WRAPPER) if hardware.is_cortex_m else []
        for address, vectors in hardware.handlers.items():
            wrapped = zephyr.interrupt_handlers(self._program, symbols) if address in wrappers else None
            wrapper = self._wrapper(address) if wrapped else None
            for handler, count in (wrapped or {address: vectors}).items():
                entry = self._entry(EntryKind.INTERRUPT, handler, available)
                yield replace(entry, below=below, wrapper=wrapper, vectors=count)

    def _task_entries(self) -> Iterator[EntryPoint]:
        if not self._tasks.by_function:
            return
        context = find_task_context(self._program, self._symbols, self._walks, self._hardware)
        below = labelled(KERNEL_LABEL, self._tasks.bytes_kept + self._thread_local_size())
        wrappers = self._symbols.functions(zephyr.THREAD_WRAPPER)
        wrapper = self._wrapper(wrappers[0]) if wrappers else None
        for address, task in self._tasks.by_function.items():
            entry = self._entry(EntryKind.TASK, address, task.available)
            yield replace(
                entry,
                below=below,
                above=context.above,
                above_without_fpu=context.above_without_fpu,
                wrapper=wrapper,
                takes_interrupts=context.takes_interrupts,
            )

    def _given(self, names: Sequence[str]) -> Iterator[EntryPoint]:
        main_stack = self._main_stack_size(self._stack_pointer)
        addresses = [address for name in names for address in self._settings.names.require_functions(name)]
        for address in dict.fromkeys(addresses):
            task = self._tasks.by_function.get(address)
            yield self._entry(EntryKind.GIVEN, address, task.available if task else main_stack)

    def _wrapper(self, address: int) -> Wrapper:
        code, owner = self._walks.of(address), self._program.owner_at(address)
        callees = [
            self._program.processor.function_at(target) if site.is_indirect else target
            for site in code.calls.values()
            if site.transfer is not Transfer.AFTER_LAST_CALL
            for target in site.targets
            if isinstance(target, int)
        ]
        return Wrapper(PathStep(owner.name, owner.file, code.frame), tuple(filter(None, callees)))

    def _thread_local_size(self) -> int:
        """Kernels put a task's thread-local variables at the top of its stack, with two words before them."""
        size = sum(section.size for section in self._program.elf.sections if section.flags & SHF_TLS)
        if size:
            size += 2 * self._program.processor.pointer_size
        return size + -size % _THREAD_LOCAL_ALIGNMENT

    def _only_started(self) -> Iterator[int]:
        """Yield the functions whose address is taken only so that they can be started.

        A task's function may also serve as a callback, if it returns and other code takes its address too. And one
        that only the configuration knows may be what another task is given to call.
        """
        yield from self._hardware.resets
        yield from self._hardware.runtime_hooks
        yield from self._symbols.functions(zephyr.THREAD_WRAPPER)
        tasks = self._tasks.by_function
        is_any_a_trampoline = any(
            _comes_from_first_argument(target)
            for address, task in tasks.items()
            if task.creators
            for site in self._walks.of(address).calls.values()
            for target in site.targets
        )
        for address, task in tasks.items():
            if task.creators:
                has_other_takers = not task.creators.issuperset(
                    self._resolver.takers.by_code.get(address, ())
                )
                may_be_called = has_other_takers and self._program.may_return(address)
            else:
                may_be_called = task.is_configured and is_any_a_trampoline
            if not may_be_called:
                yield address

    def _notes(self) -> Iterator[str]:
        yield from self._hardware.notes
        if self._hardware.interruptible and self._settings.rules.interrupt_levels == 1:
            yield notes.nesting(self._program, self._hardware.interruptible)
        remarks = list(self._tasks.notes())
        yield from remarks
        if not remarks and not self._tasks.by_function:
            is_marked = any(name in self._symbols for name in kernels.KERNEL_MARKS)
            if is_marked or writers_of(self._program, "psp"):
                yield notes.NO_TASKS


def _comes_from_first_argument(value: Value) -> bool:
    while isinstance(value, Sum | Loaded):
        value = value.base if isinstance(value, Sum) else value.address
    return value == argument(0)
