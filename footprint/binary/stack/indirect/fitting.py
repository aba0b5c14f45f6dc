"""Which of the functions whose address is taken fit a pointer's declared type.

C casts function pointers freely, so signatures are compared coarsely, and a function also has the signature of each
variable, field and parameter into which its address is seen to go.
"""

from dataclasses import dataclass, field
from functools import cached_property

from footprint.binary.dwarf.types import Signature
from footprint.binary.references.pointers import is_common_number
from footprint.binary.stack.indirect.declared_types import DeclaredTypes
from footprint.binary.stack.indirect.destinations import DestinationFinder
from footprint.binary.stack.indirect.pointers import place_of
from footprint.binary.stack.program import Program
from footprint.binary.stack.values import ARGUMENT, Loaded, Origin, Value, result_of
from footprint.binary.stack.walker import FunctionWalks


@dataclass
class _Fit:
    """The calls that can lead to one function."""

    is_any: bool = False
    signatures: set[Signature] = field(default_factory=set)
    offsets: set[int] = field(default_factory=set)  # of the fields of unknown type that hold it


class TypeFitter:
    """Compares the functions of one program with its pointers."""

    def __init__(
        self, program: Program, walks: FunctionWalks, types: DeclaredTypes, destinations: DestinationFinder
    ) -> None:
        self._program = program
        self._walks = walks
        self._types = types
        self._destinations = destinations
        self._fits: dict[int, _Fit] = {}

    def fits(self, function: int, signature: Signature, offset: int | None) -> bool:
        """Return whether a pointer of some type, read at an offset from another pointer, may lead to a function."""
        if function not in self._fits:
            self._fits[function] = self._find_fit(function)
        fit = self._fits[function]
        return fit.is_any or signature in fit.signatures or offset in fit.offsets

    def _find_fit(self, function: int) -> _Fit:
        types, size = self._types, self._program.processor.pointer_size
        own = types.signature_of(function)
        if own is None:
            return _Fit(is_any=True)
        found, fit = self._destinations.of(function), _Fit()
        is_in_doubt = found.is_lost or bool(found.local_offsets)
        fit.offsets.update(found.local_offsets)
        for variable in found.variables:
            if not self._add(fit, Loaded(variable, size), function):
                # It is a union or a number, or nothing is known of it. A small address may be there by chance.
                fit.is_any |= bool(types.is_described(variable)) and not is_common_number(function)
                fit.offsets.update(self._destinations.offsets_in_variable(variable))
                is_in_doubt = True
        for code, address in found.fields:
            if not self._add(fit, Loaded(address, size), code):
                place = place_of(self._program, address)
                fit.offsets.update([place.offset] if place else [])
                is_in_doubt = True
        for code, number in found.parameters:
            # A register that is only left over looks like an argument, so one that is no function's means nothing.
            if (signature := types.signature_behind(Origin(ARGUMENT, number), code)) is not None:
                fit.signatures.add(signature)
        for code in found.returners:
            self._add(fit, result_of(code), code)
        if is_in_doubt and own not in fit.signatures and own not in self._called_signatures:
            fit.is_any = True
        fit.signatures.add(own)
        return fit

    def _add(self, fit: _Fit, holder: Value, code: int) -> bool:
        """Add the type of what holds a function's address. Return whether that is a function pointer."""
        signature = self._types.signature_behind(holder, code)
        if signature is None:
            fit.is_any |= bool(self._types.is_other_than_function_pointer(holder, code))
            return False
        fit.signatures.add(signature)
        return True

    @cached_property
    def _called_signatures(self) -> set[Signature | None]:
        """Those of the program's calls. A function that fits none has its address taken in order to be cast."""
        return {
            self._types.signature_behind(pointer, function)
            for function in self._program.functions
            for site in self._walks.of(function).calls.values()
            if site.is_indirect
            for pointer in site.targets
        }
