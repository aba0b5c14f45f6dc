"""The `CallGraph` class: each function that an entry point can reach, with its frame and the depth at its calls.

The targets of an indirect call hang from one node that all calls with those targets share. Otherwise the edges would
number the calls times the targets. A few functions of the C library have a node for each `Context` in which they run.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from footprint.binary.elf import EM_AVR
from footprint.binary.figures import DYNAMIC_LINKING, Owner
from footprint.binary.stack.function import CallSite, FunctionCode, Transfer
from footprint.binary.stack.indirect.library_limits import Context, LibraryLimits
from footprint.binary.stack.indirect.resolver import Callee, CallTargets, IndirectCallResolver
from footprint.binary.stack.program import Program
from footprint.binary.stack.result import CallRule, UnknownCause
from footprint.binary.stack.settings import StackSettings
from footprint.binary.stack.values import Value
from footprint.binary.stack.walker import FunctionWalks


class CallEdge(NamedTuple):
    """A call to the node numbered `callee`, with `depth` bytes of the caller on the stack."""

    callee: int
    depth: int
    rule: CallRule


@dataclass
class CallNode:
    """A function; or, with no owner, the set of targets of an indirect call."""

    owner: Owner | None
    frame: int = 0
    below_frame: int = 0
    edges: list[CallEdge] = field(default_factory=list)
    problems: dict[UnknownCause, int | None] = field(default_factory=dict)  # with the instruction to blame
    most_activations: int | None = None  # from the setting `recursion`


class CallGraph:
    """The calls of one program. A node is known by its index in `nodes`."""

    def __init__(
        self, program: Program, walks: FunctionWalks, resolver: IndirectCallResolver, settings: StackSettings
    ) -> None:
        self._program = program
        self._walks = walks
        self._resolver = resolver
        self._settings = settings
        self.nodes: list[CallNode] = []
        self._limits = LibraryLimits(
            program, walks, resolver.library, resolver.constants, configured=settings.recursion
        )
        self._numbers: dict[tuple[Callee, Context], int] = {}
        self._groups: dict[tuple[CallRule, frozenset[Callee], Context], int] = {}
        self._unfilled: list[tuple[Callee, Context]] = []
        by_preset = settings.rules.optional
        self._configured_by_user = {
            caller
            for name, callers in settings.callers.items()
            if name not in by_preset
            for caller in callers
        }
        self._known_to_preset = {
            function
            for caller, callees in settings.calls.items()
            if caller not in self._configured_by_user
            for function in (caller, *callees)
        }
        self._require_indirect_calls()

    def add(self, address: int) -> int:
        """Add a function and all that it can reach. Return its node's number."""
        [number] = self._called([address], None, ())
        while self._unfilled:
            self._fill(*self._unfilled.pop())
        return number

    def _require_indirect_calls(self) -> None:
        for name, callers in self._settings.callers.items():
            codes = [self._walks.of(caller) for caller in callers if isinstance(caller, int)]
            sites = [site for code in codes for site in code.calls.values()]
            if callers and not any(site.is_indirect for site in sites):
                self._settings.refuse(name, f"calls names {name!r}, which makes no indirect call")

    def _called(self, callees: Iterable[Callee], caller: int | None, context: Context) -> Iterator[int]:
        """Yield the node of each callee that can be called in a context."""
        for callee in _in_order(callees):
            inner = self._limits.after_call(context, caller, callee)
            if inner is not None:
                yield self._number(callee, inner)

    def _number(self, callee: Callee, context: Context) -> int:
        if isinstance(callee, int):
            callee = self._behind_plt(callee)
        if (callee, context) not in self._numbers:
            self._numbers[callee, context] = len(self.nodes)
            owner = Owner(callee) if isinstance(callee, str) else self._program.owner_at(callee)
            self.nodes.append(CallNode(owner, most_activations=self._settings.recursion.get(callee)))
            self._unfilled.append((callee, context))
        return self._numbers[callee, context]

    def _behind_plt(self, address: int) -> Callee:
        """Return the name of the function in a shared library to which a stub leads, or else the same address."""
        piece = self._program.piece_at(address) if address not in self._program.functions else None
        if piece and piece.owner.name == DYNAMIC_LINKING:
            for site in self._walks.of(address).calls.values():
                for pointer in site.targets if site.is_indirect else ():
                    for callee in self._resolver.resolve(address, pointer, ()).callees:
                        if isinstance(callee, str):
                            return callee
        return address

    def _fill(self, function: Callee, context: Context) -> None:
        node = self.nodes[self._numbers[function, context]]
        if isinstance(function, str):
            node.problems[UnknownCause.OUTSIDE_IMAGE] = None
        else:
            code = self._walks.of(function)
            node.frame, node.below_frame = code.frame, code.below_frame
            node.problems.update(code.problems)
            depths: dict[tuple[int, CallRule], int] = {}
            for site in code.calls.values():
                for edge in self._edges(code, site, node, context):
                    depths[edge] = max(site.depth, depths.get(edge, 0))
            node.edges = [CallEdge(callee, depth, rule) for (callee, rule), depth in depths.items()]
        if function in self._settings.frames:
            _apply_frame(node, self._settings.frames[function])

    def _edges(
        self, code: FunctionCode, site: CallSite, node: CallNode, context: Context
    ) -> Iterator[tuple[int, CallRule]]:
        if not site.is_indirect:
            for target in site.targets:
                if isinstance(target, int) and self._is_real(code, site, target):
                    yield from self._direct([target], code, context)
            return
        for pointer, arguments in sorted(site.arguments, key=repr):
            targets = self._targets(code.address, pointer, arguments)
            if targets.problem:
                node.problems.setdefault(targets.problem, site.address)
            if targets.rule is CallRule.DIRECT:
                yield from self._direct(targets.callees, code, context)
            elif targets.rule is CallRule.LIBRARY and self._limits.is_for_string(context, code.address):
                yield (
                    self._group(targets.rule, targets.callees & self._limits.string_writers, context),
                    targets.rule,
                )
            else:
                yield self._group(targets.rule, targets.callees, context), targets.rule
                if targets.guessed:
                    yield self._group(CallRule.ADDRESS_TAKEN, targets.guessed, ()), CallRule.ADDRESS_TAKEN

    def _targets(self, function: int, pointer: Value, arguments: tuple[Value, ...]) -> CallTargets:
        """Return where an indirect call can go.

        The user's list replaces what the rules find. A preset knows only its own project's functions, so its list
        only takes those away from a guess, and leaves the functions that the user has added to that project.
        """
        listed = None if isinstance(pointer, int) else self._settings.calls.get(function)
        if listed is not None and function in self._configured_by_user:
            return CallTargets(CallRule.CONFIGURED, listed)
        found = self._resolver.resolve(function, pointer, arguments)
        if listed is None or not found.rule.is_guess:
            return found
        callees = (found.callees - self._known_to_preset) | (found.callees & listed)
        return found._replace(callees=callees) if callees else found

    def _direct(
        self, callees: Iterable[Callee], code: FunctionCode, context: Context
    ) -> Iterator[tuple[int, CallRule]]:
        return ((number, CallRule.DIRECT) for number in self._called(callees, code.address, context))

    def _is_real(self, code: FunctionCode, site: CallSite, target: int) -> bool:
        if target == 0 and (target not in self._program.functions or self._program.elf.machine == EM_AVR):
            return False  # a weak function that is missing, or a jump to the reset vector
        if site.transfer is not Transfer.AFTER_LAST_CALL:
            return True
        # The call has overwritten the return address, so running on makes sense only into code that does not need
        # it. A compiler ends a function with a call only if that never comes back.
        if self._walks.of(target).pops_callers_frame:
            return True
        is_compiled = bool(self._program.call_frames.rules(code.address, site.address + 1))
        return not is_compiled and not self._program.may_return(target)

    def _group(self, rule: CallRule, callees: frozenset[Callee], context: Context) -> int:
        key = rule, callees, context
        if key not in self._groups:
            self._groups[key] = len(self.nodes)
            group = CallNode(None)
            self.nodes.append(group)
            group.edges = [CallEdge(number, 0, rule) for number in self._called(callees, None, context)]
        return self._groups[key]


def _in_order(callees: Iterable[Callee]) -> list[Callee]:
    return sorted(callees, key=lambda callee: (isinstance(callee, str), callee))


def _apply_frame(node: CallNode, frame: int) -> None:
    """Take a frame from the settings. Where the code leaves it open, any call may be made with all of it in use."""
    node.frame = max(node.frame, frame)
    node.edges = [edge._replace(depth=max(edge.depth, frame)) for edge in node.edges]
    node.problems = {
        cause: place for cause, place in node.problems.items() if cause is UnknownCause.NO_TARGET
    }
