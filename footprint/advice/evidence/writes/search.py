"""Finding the initialised variables that nothing writes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from footprint.advice.evidence.once import once_per_subject
from footprint.advice.evidence.variables import is_initialised_variable, user_variables
from footprint.advice.evidence.writes.ledger import REACH, Ledger
from footprint.advice.evidence.writes.machines import MACHINES
from footprint.advice.evidence.writes.walk import TooMuchWorkError, Walks
from footprint.advice.subject import Subject
from footprint.binary.elf import EM_X86_64, Section
from footprint.binary.references.address_space import Span
from footprint.binary.references.machines.registry import create_decoder
from footprint.binary.references.pointers import is_common_number
from footprint.binary.references.reference import Reference
from footprint.binary.references.roots import RootKind
from footprint.binary.stack.program import Program

# The instructions that may be followed. More would take longer than the graph of references did.
_MOST_INSTRUCTIONS, _MORE_PER_REFERENCE = 20_000, 1
_SHORTEST_INSTRUCTION, _LONGEST_X86_INSTRUCTION = 2, 15
_LARGEST_OVERHANG = 256  # of a section anchor, beyond its section
_PAGE_BYTES = 2  # the low bytes of an address, which a search for its high ones leaves out
_PAGE_BITS = 8 * _PAGE_BYTES


class Unwritten(NamedTuple):
    """The nodes that are read and never written, and those of them that a neighbour's address could lead to."""

    nodes: frozenset[int] = frozenset()
    doubted: frozenset[int] = frozenset()


@once_per_subject
def unwritten_variables(subject: Subject) -> Unwritten:
    """Return the user's variables in the ordinary .data to which no store can lead."""
    if subject.elf.machine not in MACHINES:
        return Unwritten()
    candidates = [node for node in user_variables(subject) if is_initialised_variable(subject, node)]
    try:
        return _Search(subject, candidates).run() if candidates else Unwritten()
    except TooMuchWorkError:
        return Unwritten()


class _Search:
    def __init__(self, subject: Subject, candidates: list[int]) -> None:
        self._subject, self._space = subject, subject.space
        self._ledger = Ledger(subject, candidates)
        self._sections = {subject.nodes[node].section for node in candidates}
        self._near = [
            range(section.address - _LARGEST_OVERHANG, section.end + _LARGEST_OVERHANG)
            for section in self._sections
        ]
        self._markers = set(self._space.markers.values())
        self._walked: set[int] = set()

    def run(self) -> Unwritten:
        """Most variables are soon seen to be written, so the functions that name one come before its neighbours'."""
        subject, ledger = self._subject, self._ledger
        most = _MOST_INSTRUCTIONS + _MORE_PER_REFERENCE * len(subject.graph.references)
        users = {user for node in ledger.unwritten for user in subject.graph.referrers[node]}
        if sum(subject.size(user) for user in users if subject.is_code(user)) > most * _SHORTEST_INSTRUCTION:
            self._drop_plainly_written()
        uses = self._uses_in_code() if ledger.unwritten else []
        if not ledger.unwritten:
            return Unwritten()
        walks = Walks(Program(subject.image, subject.graph), ledger, most)
        for reach in (0, REACH):
            for address, function in uses:
                if function not in self._walked and ledger.unwritten_near(
                    address - reach + 1, address + reach
                ):
                    self._walk(walks, function)
        nodes = {node for node in ledger.unwritten if node in ledger.read or subject.graph.referrers[node]}
        return Unwritten(frozenset(nodes), frozenset(nodes & ledger.doubted))

    def _drop_plainly_written(self) -> None:
        """Rule out each variable to which the graph already has a store, where following them all may be too much.

        The graph follows registers less carefully than a walk does, so this may rule out one too many, but never
        one too few.
        """
        space, graph, unwritten = self._space, self._subject.graph, self._ledger.unwritten
        decoder, stores = create_decoder(space), MACHINES[space.elf.machine].stores
        assert decoder is not None

        @cache
        def is_store(code: bytes, mode: str) -> bool:
            _, _, mnemonic, operands = decoder.decode_span(Span(0, code, mode))[0]
            return bool(stores.match(f"{mnemonic} {operands}"))

        longest = _LONGEST_X86_INSTRUCTION if space.elf.machine == EM_X86_64 else 4
        for source, place, target, address, _, is_uncertain, base, is_guessed, _ in graph.references:
            is_access = base is not None and not is_uncertain and not is_guessed
            if is_access and (node := graph.node_at(target, address)) in unwritten:
                piece = space.pieces[source]
                code = space.read(piece.section, place, place + longest)
                if code and is_store(code, space.mode_at(piece, place)):
                    del unwritten[node]

    def _uses_in_code(self) -> list[tuple[int, int]]:
        """Return each address near the variables, with the node of code that has it. One in data has escaped."""
        subject, uses = self._subject, set()
        references = [
            each for each in subject.graph.references if any(each.address in near for near in self._near)
        ]
        for reference in (*references, *self._words_near()):
            source = subject.graph.node_at(reference.source, reference.place)
            if subject.is_code(source):
                if not self._is_start_up_marker(reference, source):
                    uses.add((reference.address, source))
            elif not self._is_for_start_up(reference):
                self._ledger.escape([reference.address])
        return sorted(uses)

    def _words_near(self) -> Iterator[Reference]:
        """Yield what the graph leaves out: pointers in packed structs, and literals that point to no variable."""
        space = self._space
        is_low = space.byte_order == "little" and all(near.stop < 1 << 32 for near in self._near)
        size = 4 if is_low else space.word_size  # x86-64's instructions hold addresses in 32 bits
        pages = {
            page
            for near in self._near
            for page in range(near.start >> _PAGE_BITS, (near.stop >> _PAGE_BITS) + 1)
        }
        sections = {piece.section for piece in space.pieces if piece.section.has_contents}
        for section in sections if space.has_fixed_addresses else ():
            content = space.read(section, section.address, section.end)
            for high in (page.to_bytes(size - _PAGE_BYTES, space.byte_order) for page in pages if page > 0):
                found = -1
                while (found := content.find(high, found + 1)) >= 0:
                    start = max(found - (_PAGE_BYTES if space.byte_order == "little" else 0), 0)
                    address = int.from_bytes(content[start : start + size], space.byte_order)
                    if any(address in near for near in self._near):
                        yield from self._as_reference(section.address + start, address)

    def _as_reference(self, place: int, address: int) -> Iterator[Reference]:
        space = self._space
        source = space.piece_at(place)
        if source is None or is_common_number(address):
            return
        piece, reference = space.pieces[source], Reference(source, place, target=-1, address=address)
        if space.can_hold_references(piece) and not self._is_for_start_up(reference):
            yield reference

    def _is_for_start_up(self, reference: Reference) -> bool:
        """Return whether an address is a bound of .data, beside the address from which that is copied."""
        return any(
            self._has_load_address(reference, section)
            for section in self._sections
            if reference.address in (section.address, section.end)
        )

    def _is_start_up_marker(self, reference: Reference, source: int) -> bool:
        """Return whether an address is a marker in the code that copies .data, whose stores are no writes.

        Where `main` is inlined into that code, a marker may as well be the variable that starts there.
        """
        main = self._subject.named("main")
        if reference.address not in self._markers or not main or source in main:
            return False
        is_entry = self._subject.graph.roots.get(source) is RootKind.ENTRY_POINT
        return is_entry or any(self._has_load_address(reference, section) for section in self._sections)

    def _has_load_address(self, reference: Reference, section: Section) -> bool:
        space, piece = self._space, self._space.pieces[reference.source]
        word = section.load_address.to_bytes(space.word_size, space.byte_order)
        return section.load_address != section.address and word in space.read(
            piece.section, piece.start, piece.end
        )

    def _walk(self, walks: Walks, first: int) -> None:
        """Walk a function, and then its callers if it leaves an address where they may take it for a result."""
        graph, ledger, pending = self._subject.graph, self._ledger, [first]
        while pending:
            node = pending.pop()
            self._walked.add(node)
            piece = graph.nodes[node]
            known = walks.returned.setdefault(piece.start, {})
            results = {
                name: ledger.either([*ledger.pointers(known.get(name)), *ledger.pointers(value)])
                for name, value in walks.of(piece.start, {}).items()
            }
            if known | results == known:
                continue
            known.update(results)
            for caller in graph.referrers[node]:
                edge = graph.edges[caller][node]
                if edge.is_branch and caller not in pending:
                    pending.append(caller)
            if self._has_unseen_callers(node):
                ledger.escape(pointer for value in results.values() for pointer in ledger.pointers(value))

    @cached_property
    def _takers(self) -> dict[int, list[int]]:
        """The nodes that take each address, other than to branch to it."""
        graph, takers = self._subject.graph, defaultdict(list)
        for reference in graph.references:
            if not reference.is_branch:
                takers[reference.address].append(graph.node_at(reference.source, reference.place))
        return takers

    def _has_unseen_callers(self, node: int) -> bool:
        """The processor and the C library's start-up code do nothing with a result."""
        graph, piece = self._subject.graph, self._subject.nodes[node]
        if piece.owner.name == "main":
            return False
        takers = self._takers.get(piece.start, ())
        starters = (RootKind.VECTOR_TABLE, RootKind.INIT_ARRAY, RootKind.ENTRY_POINT)
        is_taken = any(
            self._subject.is_code(taker) or graph.roots.get(taker) not in starters for taker in takers
        )
        return is_taken or piece.owner.is_label or graph.roots.get(node) not in (None, *starters)
