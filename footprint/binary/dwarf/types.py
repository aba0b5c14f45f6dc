"""The types of functions and variables, as far as they tell where a call through a pointer can go.

Only the units that are asked about are read. Whatever is missing, damaged or in doubt gives None.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from footprint import limits
from footprint.binary.dwarf import codes
from footprint.binary.dwarf.abbreviations import Abbreviation
from footprint.binary.dwarf.code_ranges import is_function_with_code, read_ranges
from footprint.binary.dwarf.cursor import Cursor
from footprint.binary.dwarf.entries import DwarfUnit, Entry
from footprint.binary.dwarf.variables import variable_address

POINTER, INTEGER, FLOAT, OTHER = "pointer", "integer", "float", "other"
Signature = tuple[str, ...]  # the class of each parameter

_POINTERS = (codes.DW_TAG_pointer_type, codes.DW_TAG_reference_type, codes.DW_TAG_rvalue_reference_type)
_STRUCTS = (codes.DW_TAG_structure_type, codes.DW_TAG_class_type, codes.DW_TAG_union_type)
_PARTS = (codes.DW_TAG_member, codes.DW_TAG_inheritance)
_OTHER_NAMES = (
    *(codes.DW_TAG_typedef, codes.DW_TAG_const_type, codes.DW_TAG_volatile_type),
    *(codes.DW_TAG_restrict_type, codes.DW_TAG_atomic_type),
)


class Definitions(NamedTuple):
    """The functions and the variables of one unit, by address. Several can share one."""

    functions: dict[int, list[Entry]]
    variables: dict[int, list[Entry]]


def read_definitions(unit: DwarfUnit) -> Definitions:
    """Return what a unit defines, up to any damage."""
    found = Definitions({}, {})
    with suppress(codes.DwarfError):
        for entry in unit.walk(_is_definition):
            if entry.tag == codes.DW_TAG_subprogram:
                for start, _ in read_ranges(entry)[:1]:
                    found.functions.setdefault(start, []).append(entry)
            elif address := variable_address(entry, tls_address=0):
                found.variables.setdefault(address, []).append(entry)
    return found


def _is_definition(abbreviation: Abbreviation) -> bool:
    is_variable = abbreviation.tag == codes.DW_TAG_variable and abbreviation.has(codes.DW_AT_location)
    return is_variable or is_function_with_code(abbreviation)


class TypeReader:
    """Answers questions about types. Its methods raise `DwarfError` for damaged data."""

    def __init__(self, pointer_size: int) -> None:
        self._pointer_size = pointer_size
        self._children: dict[tuple[DwarfUnit, int], list[Entry]] = {}

    def type_of(self, entry: Entry | None) -> Entry | None:
        """Return the type of a variable, a member or a pointer's target, without typedefs and qualifiers."""
        return next((named for named in _type_chain(entry) if named.tag not in _OTHER_NAMES), None)

    def is_const(self, variable: Entry) -> bool:
        """Return whether a variable, or each of its elements, is const and not volatile."""
        tags = set()
        for named in _type_chain(variable):
            if named.tag not in (*_OTHER_NAMES, codes.DW_TAG_array_type):
                break
            tags.add(named.tag)
        return codes.DW_TAG_const_type in tags and codes.DW_TAG_volatile_type not in tags

    def is_volatile(self, typed: Entry) -> bool:
        """Return whether any part of a variable or a member is volatile or atomic."""
        seen, pending = set(), [typed]
        while pending:
            for named in _type_chain(pending.pop()):
                if named.tag in (codes.DW_TAG_volatile_type, codes.DW_TAG_atomic_type):
                    return True
                if named.tag in _STRUCTS and (named.unit, named.children_at) not in seen:
                    seen.add((named.unit, named.children_at))
                    pending += [part for part in self._children_of(named) if part.tag in _PARTS]
                if named.tag not in (*_OTHER_NAMES, codes.DW_TAG_array_type):
                    break
        return False

    def offset(self, member: Entry) -> int | None:
        """Return where a member starts in its struct."""
        return _constant(member, codes.DW_AT_data_member_location)

    def pointee(self, pointer: Entry | None) -> Entry | None:
        """Return the type to which a pointer type points."""
        return self.type_of(pointer) if pointer and pointer.tag in _POINTERS else None

    def signature(self, function: Entry | None) -> Signature | None:
        """Return the signature of a function or a function type, unless it leaves its parameters open."""
        if function is None or function.tag not in (codes.DW_TAG_subprogram, codes.DW_TAG_subroutine_type):
            return None
        parameters = self._parameters(function)
        if any(parameter.tag != codes.DW_TAG_formal_parameter for parameter in parameters):
            return None
        return tuple(self._class_of(self.type_of(parameter)) for parameter in parameters)

    def argument_type(self, function: Entry, number: int) -> Entry | None:
        """Return the type of what arrives in an argument register, if each parameter up to it takes just one."""
        result = self.type_of(function)
        has_own_convention = any(
            codes.DW_AT_calling_convention in each.attributes for each in function.lineage()
        )
        if has_own_convention or (result and self._class_of(result) == OTHER):
            return None
        types = [self.type_of(parameter) for parameter in self._parameters(function)[: number + 1]]
        for each in types:
            if self._class_of(each) not in (POINTER, INTEGER) or self.size(each) > self._pointer_size:
                return None
        return types[number] if number < len(types) else None

    def size(self, of: Entry | None) -> int:
        """Return the size of a type, or 0 if it does not state one."""
        if of is None:
            return 0
        return of.number(codes.DW_AT_byte_size) or (self._pointer_size if of.tag in _POINTERS else 0)

    def pointer_at(self, outer: Entry | None, offset: int, stride: int) -> Entry | None:
        """Return the type of the pointer at an offset in a type. With a stride, it is in an array's first element."""
        for _ in range(limits.NESTING):
            if outer is None:
                return None
            if outer.tag in _POINTERS:
                return None if offset or stride else outer
            if outer.tag == codes.DW_TAG_array_type:
                outer = self.type_of(outer)
                size = self.size(outer)
                if not size or (stride and offset >= size):
                    return None
                offset, stride = offset % size, 0 if stride % size == 0 or size % stride == 0 else stride
            elif part := self._part_at(outer, offset):
                outer, offset = part
            else:
                return None
        return None

    def virtual_method(self, outer: Entry | None, offset: int, slot: int) -> str | None:
        """Return the name of the method in a slot, counted in pointers, of the vtable of the object at an offset."""
        for _ in range(limits.NESTING):
            if outer is None or outer.tag not in _STRUCTS:
                return None
            for method in self._children_of(outer) if not offset else ():
                if _constant(method, codes.DW_AT_vtable_elem_location) == slot:
                    return method.text(codes.DW_AT_name)
            outer, offset = self._part_at(outer, offset) or (None, 0)
        return None

    def _part_at(self, struct: Entry, offset: int) -> tuple[Entry | None, int] | None:
        """Return the member or base class that holds an offset, and the offset in that. A union has no one answer."""
        if struct.tag not in _STRUCTS or struct.tag == codes.DW_TAG_union_type:
            return None
        if not 0 <= offset < self.size(struct):
            return None
        best: tuple[int, int, Entry] | None = None
        for part in self._children_of(struct):
            if part.tag in _PARTS:
                start = _constant(part, codes.DW_AT_data_member_location)
                if start is not None and start <= offset and (best is None or start >= best[0]):
                    # An empty base class shares its place. An array states no size.
                    size = self.size(self.type_of(part)) or self.size(struct)
                    if best is None or (start, size) > best[:2]:
                        best = start, size, part
        if best is None or best[2].text(codes.DW_AT_name).startswith("_vptr"):
            return None
        return self.type_of(best[2]), offset - best[0]

    def _parameters(self, function: Entry) -> list[Entry]:
        """A copy that was optimised may list fewer than the source has, so ask the one that it was made from."""
        for entry in function.lineage():
            function = entry
            if codes.DW_AT_abstract_origin not in entry.attributes:
                break
        tags = (
            codes.DW_TAG_formal_parameter,
            codes.DW_TAG_unspecified_parameters,
            codes.DW_TAG_GNU_parameter_pack,
        )
        return [child for child in self._children_of(function) if child.tag in tags]

    def _class_of(self, of: Entry | None) -> str:
        if of and of.tag in _POINTERS:
            return POINTER
        if of and of.tag in (codes.DW_TAG_base_type, codes.DW_TAG_enumeration_type):
            is_float = of.number(codes.DW_AT_encoding) in (codes.DW_ATE_float, codes.DW_ATE_complex_float)
            return FLOAT if is_float else INTEGER
        return OTHER

    def _children_of(self, entry: Entry) -> list[Entry]:
        key = entry.unit, entry.children_at
        if key not in self._children:
            self._children[key] = list(entry.children())
        return self._children[key]


def _type_chain(entry: Entry | None) -> Iterator[Entry]:
    """Yield an entry's type, the type that that one is made from, and so on."""
    for _ in range(limits.NESTING):
        typed = (
            next((each for each in entry.lineage() if codes.DW_AT_type in each.attributes), None)
            if entry
            else None
        )
        entry = typed.follow(codes.DW_AT_type) if typed else None
        if entry is None:
            return
        yield entry


def _constant(entry: Entry, name: int) -> int | None:
    """Return an offset that is given as a number, or as an expression of one operator."""
    _, value = entry.attributes.get(name, (0, b""))
    if isinstance(value, int):
        return value
    if not value or value[0] not in (codes.DW_OP_constu, codes.DW_OP_plus_uconst):
        return None
    cursor = Cursor(value, 1, "little")
    number = cursor.uleb128()
    return number if cursor.position == len(value) else None
