"""What changed in the stack between two binaries. `diff.diff_snapshots` includes it in every diff by symbol."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from footprint.binary.snapshot import Snapshot
from footprint.binary.stack.result import StackEntry, StackUnknown
from footprint.binary.stack_summary import STACK_DEPTH, OwnFrame, StackSummary

_NO_FRAME = OwnFrame(0)


@dataclass(frozen=True)
class FrameChange:
    """A function whose own frame changed. A binary that lacks the function has a frame of 0."""

    name: str
    file: str | None
    old: OwnFrame
    new: OwnFrame

    @property
    def delta(self) -> int:
        """The growth in bytes, of the part that is known."""
        return self.new.size - self.old.size


@dataclass(frozen=True)
class DepthChange:
    """The main stack or a task, in both binaries."""

    metric: str
    old: StackEntry | None  # None if it is new
    new: StackEntry
    is_comparable: bool  # both were analysed under the same settings

    @property
    def delta(self) -> int | None:
        """The growth of the depth, or None unless both are bounds that can be compared."""
        if self.old and self.is_comparable and self.old.is_bounded and self.new.is_bounded:
            return self.new.depth - self.old.depth
        return None

    @property
    def has_changed(self) -> bool:
        """Whether the depth, its being a bound, or the stack's size differs."""
        old, new = self.old, self.new
        if old is None:
            return True
        return (old.depth, old.is_bounded, old.available) != (new.depth, new.is_bounded, new.available)

    @property
    def has_another_path(self) -> bool:
        """Whether the deepest path has other functions or frames than before."""
        return self.old is None or self.old.path != self.new.path

    @property
    def has_lost_its_bound(self) -> bool:
        """Whether only the old depth is a bound."""
        return self.old is not None and self.old.is_bounded and not self.new.is_bounded

    @property
    def new_unknowns(self) -> list[StackUnknown]:
        """What leaves the new depth without a bound, and did not do so before."""
        known = {(each.name, each.cause) for each in self.old.unknowns} if self.old else set()
        return [each for each in self.new.unknowns if (each.name, each.cause) not in known]


@dataclass(frozen=True)
class StackDiff:
    """The stacks of two binaries that were both analysed."""

    old: StackSummary
    new: StackSummary
    frames: tuple[FrameChange, ...]  # the largest change first

    @property
    def is_comparable(self) -> bool:
        """Whether both were analysed under the same settings, so that the code is the cause of any change."""
        return self.old.basis == self.new.basis

    @property
    def stacks(self) -> list[DepthChange]:
        """The main stack, and then each task of the new binary."""
        return [
            DepthChange(metric, self.old.entries.get(metric), entry, self.is_comparable)
            for metric, entry in self.new.stacks.items()
        ]

    @property
    def changed_stacks(self) -> list[DepthChange]:
        """The stacks that changed: those that overflow or lost their bound first, then the main one, then by growth."""
        return sorted(
            (stack for stack in self.stacks if stack.has_changed),
            key=lambda stack: (
                not (stack.new.is_over or stack.has_lost_its_bound),
                stack.metric != STACK_DEPTH,
                -(stack.delta or 0),
            ),
        )

    @property
    def has_changes(self) -> bool:
        """Whether any frame or stack changed."""
        return bool(self.frames or self.changed_stacks)


def diff_stacks(old: Snapshot, new: Snapshot) -> StackDiff | None:
    """Compare two snapshots' stacks, or return None unless both were analysed."""
    if old.stack is None or new.stack is None:
        return None
    changes = sorted(
        _frame_changes(old, new), key=lambda each: (-abs(each.delta), each.name, each.file or "")
    )
    return StackDiff(old.stack, new.stack, tuple(changes))


def _frame_changes(old: Snapshot, new: Snapshot) -> Iterator[FrameChange]:
    """Pair the functions of one name by file, and the rest by size, so that a move is no change."""
    changed = {owner.name for owner, _ in old.frames.items() ^ new.frames.items()}
    before, after = _frames_by_name(old, changed), _frames_by_name(new, changed)
    for name in before.keys() | after.keys():
        olds, news = before[name], after[name]
        if olds == news:
            continue
        pairs = [(file, olds.pop(file), news.pop(file)) for file in olds.keys() & news.keys()]
        by_size = (sorted(frames.items(), key=lambda item: item[1], reverse=True) for frames in (olds, news))
        for gone, come in zip_longest(*by_size, fillvalue=(None, _NO_FRAME)):
            pairs.append((come[0] or gone[0], gone[1], come[1]))
        yield from (FrameChange(name, file, was, now) for file, was, now in pairs if was != now)


def _frames_by_name(snapshot: Snapshot, names: set[str]) -> defaultdict[str, dict[str | None, OwnFrame]]:
    """Return the frames with these names, by name and file. Of a function's clones, the largest counts."""
    frames: defaultdict[str, dict[str | None, OwnFrame]] = defaultdict(dict)
    for owner, frame in snapshot.frames.items():
        if owner.name in names:
            frames[owner.name][owner.file] = max(frame, frames[owner.name].get(owner.file, frame))
    return frames
