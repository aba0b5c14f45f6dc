"""The `StackSettings` class: a target's `[stack]` table, with its names turned into functions."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from footprint.binary.stack.indirect.resolver import Callee
from footprint.binary.stack.names import FunctionNames
from footprint.binary.stack.program import Program
from footprint.config.rules import StackRules
from footprint.errors import InputError


class StaleSettingError(InputError):
    """A setting matches nothing in the binary. Left alone, it would hide that something is no longer covered."""

    def __init__(self, message: str, setting: str) -> None:
        super().__init__(message)
        self.setting = setting  # the name that the setting starts with


class StackSettings:
    """What the user says about one program. Making it raises `StaleSettingError` if a name matches nothing."""

    def __init__(self, program: Program, rules: StackRules) -> None:
        self.rules = rules
        self.names = FunctionNames(program)
        self._program = program
        self.recursion = self._by_function("recursion", rules.recursion)
        self.frames = self._by_function("frames", rules.frames)
        self.calls: dict[Callee, frozenset[Callee]] = {}
        self.callers: dict[str, set[Callee]] = {}  # what each key of `calls` matches
        for name, patterns in rules.calls:
            self.callers[name] = self._match("calls", name, setting=name)
            callees = frozenset(
                callee
                for pattern in patterns
                for callee in self._match(f"calls.{name}", pattern, setting=name)
            )
            for caller in self.callers[name]:
                self.calls[caller] = self.calls.get(caller, frozenset()) | callees

    def _by_function(self, key: str, values: Iterable[tuple[str, int]]) -> dict[Callee, int]:
        """Where two names match one function, the larger number is the safe one."""
        found: dict[Callee, int] = {}
        for name, value in values:
            for function in self._match(key, name, setting=name):
                found[function] = max(value, found.get(function, 0))
        return found

    def _match(self, key: str, pattern: str, *, setting: str) -> set[Callee]:
        found: set[Callee] = {*self.names.find(pattern)}
        imports = self._program.loader_slots.imports.values()
        found.update(name for name in imports if fnmatchcase(name, pattern))
        if not found:
            self.refuse(
                setting, f"{key} names {pattern!r}, which is no function in it{self.names.hint(pattern)}"
            )
        return found

    def refuse(self, setting: str, problem: str) -> None:
        """Raise the error for a setting that does not fit the binary, unless the setting is a preset's."""
        if setting not in self.rules.optional:
            raise StaleSettingError(f"{self._program.image.name}: the setting stack.{problem}", setting)
