"""A program's tasks: those that the configuration names, and those that a kernel is given as constants."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from footprint.binary.stack.entries import kernels, notes, zephyr
from footprint.binary.stack.entries.arguments import ConstantCalls, argument, function_in_image
from footprint.binary.stack.entries.configured import configured_functions, configured_size
from footprint.binary.stack.entries.symbols import Symbols
from footprint.binary.stack.program import Program
from footprint.binary.stack.settings import StackSettings
from footprint.binary.stack.walker import FunctionWalks

_LIKELY_SIZES = range(64, 0x10000)


@dataclass
class FoundTask:
    """A task's function. It may be started several times."""

    sizes: set[int | None] = field(default_factory=set)  # of its stacks
    creators: set[int] = field(default_factory=set)  # the functions that pass its address
    is_configured: bool = False

    @property
    def available(self) -> int | None:
        """The smallest of its stacks."""
        return min(filter(None, self.sizes), default=None)


class Tasks:
    """The tasks of one program. Making it raises `StaleSettingError` if a configured one is not there."""

    def __init__(
        self,
        program: Program,
        symbols: Symbols,
        walks: FunctionWalks,
        calls: ConstantCalls,
        settings: StackSettings,
    ) -> None:
        self._program = program
        self._symbols = symbols
        self._walks = walks
        self._calls = calls
        self.by_function: dict[int, FoundTask] = {}
        self._with_unknown_function: set[int] = set()  # the callers
        creators = list(kernels.find_creators(program, symbols))
        self.bytes_kept = max((creator.kept for creator in creators), default=0)
        self._add_created(creators)
        if zephyr.is_zephyr(symbols):
            self._add_zephyrs()
        self._add_configured(settings)

    def notes(self) -> Iterator[str]:
        """Yield what is not known."""
        if self._with_unknown_function:
            yield notes.unknown_tasks(self._program, self._with_unknown_function)
        if without_size := [function for function, task in self.by_function.items() if None in task.sizes]:
            yield notes.unknown_sizes(self._program, without_size)

    def _task(self, function: int) -> FoundTask:
        return self.by_function.setdefault(function, FoundTask())

    def _add_created(self, creators: list[kernels.Creator]) -> None:
        addresses = {creator.address for creator in creators}
        for creator in creators:
            found = list(
                self._calls.trace(creator.address, [creator.function, creator.size], skipped=addresses)
            )
            has_sizes = self._is_size_in_place(creator, [call.values[1] for call in found])
            for caller, (pointer, size), wrappers in found:
                if self._reads_static_threads(caller, wrappers, pointer):
                    continue
                functions = self._functions_passed(caller, pointer)
                for function in functions:
                    units = (size if has_sizes else None) or self._size_from_hook(function)
                    self._task(function).sizes.add(units * creator.unit if units else None)
                    self._task(function).creators.update((caller, *wrappers))
                if not functions and pointer != 0:
                    self._with_unknown_function.add(caller)

    def _reads_static_threads(self, caller: int, wrappers: tuple[int, ...], pointer: int | None) -> bool:
        """Zephyr's table is read by its symbols. Where it is empty, the loop would show what follows it."""
        if self._program.owner_at(caller).name not in zephyr.STATIC_THREAD_CREATORS or len(wrappers) > 1:
            return False
        return not self._calls.takes_address(caller, function_in_image(self._program, pointer))

    def _functions_passed(self, caller: int, pointer: int | None) -> list[int]:
        if (function := function_in_image(self._program, pointer)) is not None:
            return [function]
        return self._symbols.functions(*kernels.OWN_TASKS.get(self._program.owner_at(caller).name, ()))

    def _is_size_in_place(self, creator: kernels.Creator, sizes: list[int | None]) -> bool:
        """A copy that the optimiser made may lack some arguments, and the next is then a priority or a pointer."""
        suffix = self._program.owner_at(creator.address).suffix
        if "constprop" not in suffix and "isra" not in suffix:
            return True
        return all(size is None or size in _LIKELY_SIZES for size in sizes)

    def _size_from_hook(self, function: int) -> int | None:
        hook = kernels.STATIC_MEMORY_HOOKS.get(self._program.owner_at(function).name, "")
        sizes = [
            value
            for address in self._symbols.functions(hook)
            for place, value in self._walks.with_registers(address).stores
            if place == argument(2)
        ]
        return sizes[0] if len(sizes) == 1 and isinstance(sizes[0], int) else None

    def _add_zephyrs(self) -> None:
        symbols = self._symbols
        self.bytes_kept = zephyr.bytes_kept(symbols)
        for function, size in zephyr.static_threads(self._program):
            self._task(function).sizes.add(size)
        for name, option in zephyr.KERNEL_THREADS.items():
            for function in symbols.functions(name)[:1]:
                if self._task(function).available is None:
                    self._task(function).sizes = {symbols.number(option)}

    def _add_configured(self, settings: StackSettings) -> None:
        for name, size in settings.rules.tasks:
            functions = configured_functions(self._program, settings, name, key="tasks")
            if not functions:
                continue
            available = configured_size(self._program, settings, size, key=f"tasks.{name}", setting=name)
            for task in map(self._task, functions):
                task.sizes = {available} | (task.sizes if task.is_configured else set())
                task.is_configured = True
