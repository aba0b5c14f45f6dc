"""What the debug data says about a value in a function: its type, by the way in which it was reached."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Concatenate, ParamSpec, TypeVar

from footprint.binary.dwarf.codes import DW_AT_name, DwarfError
from footprint.binary.dwarf.entries import DwarfUnit, Entry
from footprint.binary.dwarf.types import Definitions, Signature, TypeReader, read_definitions
from footprint.binary.dwarf.units import DebugInfo
from footprint.binary.elf.compression import CompressionError
from footprint.binary.stack.indirect.pointers import place_of
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import ARGUMENT, RESULT, Loaded, Origin, Value, result_of

# A variable is looked for in the units of this many functions that use it or that it points to.
_MOST_NEIGHBOURS = 8

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _none_if_damaged(
    method: Callable[Concatenate["DeclaredTypes", _Arguments], _Result | None],
) -> Callable[Concatenate["DeclaredTypes", _Arguments], _Result | None]:
    @wraps(method)
    def guarded(
        self: "DeclaredTypes", /, *arguments: _Arguments.args, **keywords: _Arguments.kwargs
    ) -> _Result | None:
        try:
            return method(self, *arguments, **keywords) if self.debug_info else None
        except DwarfError:
            return None

    return guarded


class DeclaredTypes:
    """The types in one program. Each answer is None where the debug data does not tell."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._reader = TypeReader(program.processor.pointer_size)
        self._definitions: dict[DwarfUnit, Definitions] = {}
        self._variables: dict[int, Entry | None] = {}
        self._functions: dict[int, Entry | None] = {}

    @cached_property
    def debug_info(self) -> DebugInfo | None:
        """The debug data, if there is any that can be read."""
        elf = self._program.elf
        holder = elf.debug_file if elf.debug_file and elf.debug_file.has_dwarf else elf
        if not holder.has_dwarf:
            return None
        try:
            return DebugInfo(holder, binary=elf)
        except (DwarfError, CompressionError):
            return None

    @_none_if_damaged
    def signature_of(self, function: int) -> Signature | None:
        """Return a function's own signature."""
        return self._reader.signature(self._function(function))

    @_none_if_damaged
    def signature_behind(self, pointer: Value, function: int) -> Signature | None:
        """Return the signature that a value in a function is declared to point to."""
        return self._reader.signature(self._reader.pointee(self._type_of(pointer, function)))

    @_none_if_damaged
    def is_other_than_function_pointer(self, value: Value, function: int) -> bool | None:
        """Return whether a value is declared as a pointer that says nothing of a signature, such as `void *`."""
        return self._type_of(value, function) is not None and self.signature_behind(value, function) is None

    @_none_if_damaged
    def is_described(self, variable: int) -> bool | None:
        """Return whether the variable around an address has a type."""
        return self._variable(variable) is not None

    @_none_if_damaged
    def is_const(self, variable: int) -> bool | None:
        """Return whether the variable around an address is const."""
        entry = self._variable(variable)
        return entry is not None and self._reader.is_const(entry)

    @_none_if_damaged
    def virtual_method(self, object_address: Value, slot: int, function: int) -> str | None:
        """Return the name of the method at an offset in an object's vtable."""
        outer, offset, stride = self._object_around(object_address, function)
        number = slot // self._program.processor.pointer_size
        return None if stride else self._reader.virtual_method(outer, offset, number)

    def _type_of(self, value: Value, function: int) -> Entry | None:
        if value in self._program.returned_by:
            value = result_of(self._program.returned_by[value])
        if isinstance(value, Loaded) and value.size == self._program.processor.pointer_size:
            return self._reader.pointer_at(*self._object_around(value.address, function))
        if isinstance(value, Origin) and value.kind == ARGUMENT:
            entry = self._function(function)
            is_copy = bool(self._program.owner_at(function).suffix)  # such as .isra.0, with other parameters
            return self._reader.argument_type(entry, value.number) if entry and not is_copy else None
        if isinstance(value, Origin) and value.kind == RESULT:
            is_copy = bool(self._program.owner_at(value.number).suffix)
            return None if is_copy else self._reader.type_of(self._function(value.number))
        return None

    def _object_around(self, address: Value, function: int) -> tuple[Entry | None, int, int]:
        """Return the type of the variable or the pointer's target in which an address lies, its offset and stride."""
        reader, place = self._reader, place_of(self._program, address)
        if place and place.base:
            outer = self._defined(reader.pointee(self._type_of(place.base, function)))
            size = reader.size(outer)
            steps_over_objects = size and place.stride % size == 0
            return outer, place.offset, 0 if steps_over_objects else place.stride
        piece = self._program.piece_at(place.offset) if place else None
        if place is None or piece is None or piece.end - piece.start <= place.stride:
            return None, 0, 0
        return reader.type_of(self._variable(piece.start)), place.offset - piece.start, place.stride

    def _defined(self, declared: Entry | None) -> Entry | None:
        """A compiler describes a class in full in only one unit. Find it as the type of `this` in a method."""
        reader = self._reader
        if declared is None or reader.size(declared) or not (name := declared.text(DW_AT_name)):
            return declared
        scopes = self._methods_by_class.get(name, {})
        for methods in scopes.values() if len(scopes) == 1 else ():
            for method in methods[:_MOST_NEIGHBOURS]:
                own = reader.pointee(self._type_of(Origin(ARGUMENT, 0), method))
                if own and reader.size(own) and own.text(DW_AT_name) == name:
                    return own
        return declared

    @cached_property
    def _methods_by_class(self) -> dict[str, dict[str, list[int]]]:
        """By the class's own name, and then by its full one."""
        found: dict[str, dict[str, list[int]]] = {}
        for address, owner in self._program.functions.items():
            scope = owner.name.partition("(")[0].rpartition("::")[0]
            if scope and " " not in scope:
                found.setdefault(scope.rpartition("::")[2], {}).setdefault(scope, []).append(address)
        return found

    def _function(self, address: int) -> Entry | None:
        """Functions that a linker has folded into one have no one type."""
        if address not in self._functions:
            entries = [entry for unit in self._units_at(address) for entry in unit.functions.get(address, ())]
            is_folded = len({self._reader.signature(entry) for entry in entries}) > 1
            self._functions[address] = entries[0] if entries and not is_folded else None
        return self._functions[address]

    def _variable(self, address: int) -> Entry | None:
        piece = self._program.piece_at(address)
        if piece is None or piece.owner.is_label:
            return None
        if piece.start not in self._variables:
            self._variables[piece.start] = self._find_variable(piece.start)
        return self._variables[piece.start]

    def _find_variable(self, address: int) -> Entry | None:
        """DWARF has no index of variables. Most are defined beside code that uses them or that they point to."""
        program, graph = self._program, self._program.graph
        node = graph.node_at(program.space.piece_at(address) or 0, address)
        near = [graph.nodes[other].start for other in (*graph.referrers[node], *graph.edges[node])]
        for function in [start for start in near if start in program.functions][:_MOST_NEIGHBOURS]:
            for unit in self._units_at(function):
                if address in unit.variables:
                    return unit.variables[address][0]
        return None

    def _units_at(self, address: int) -> list[Definitions]:
        units = self.debug_info.units_with_code_at(address) if self.debug_info else []
        for unit in units:
            if unit not in self._definitions:
                self._definitions[unit] = read_definitions(unit)
        return [self._definitions[unit] for unit in units]
