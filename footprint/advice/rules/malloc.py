"""The heap's allocator, where one call is all that uses it, or where only `delete` does."""

from collections.abc import Iterator

from footprint.advice.evidence.calls import as_cut, is_one_call, own_callers
from footprint.advice.evidence.one_call import describe_call, without_calls
from footprint.advice.finding import Finding
from footprint.advice.subject import Subject

NAME = "malloc"

_ALLOCATE = r"(?:__wrap_)?(?:malloc|calloc|realloc|strn?dup|memalign|aligned_alloc)|_Zn[wa][jm]\w*"
_RELEASE = r"(?:__wrap_)?free|_Zd[la]Pv\w*"
_OWN_DELETE = """\
Define these, so that the library's are left out:
void operator delete(void *) noexcept { __builtin_trap(); }
void operator delete(void *, std::size_t) noexcept { __builtin_trap(); }"""


def find(subject: Subject) -> Iterator[Finding]:
    """Say nothing if the C library allocates too, as printf does for its buffer."""
    allocate, release = subject.named(_ALLOCATE), subject.named(_RELEASE)
    if subject.is_hosted or not any(map(subject.is_toolchains, allocate | release)):
        return
    allocating, releasing = own_callers(subject, allocate), own_callers(subject, release)
    callers = own_callers(subject, allocate | release)
    allocator = subject.named("_(?:malloc|free)_r") or subject.named("malloc|free")
    if not allocator <= subject.linker.freed(cut=as_cut(callers)):
        return
    if is_one_call(subject, allocating):
        yield from without_calls(
            subject,
            NAME,
            allocating | callers,
            summary=f"The heap's allocator is there for {describe_call(subject, allocating)}.",
            fix="Use a static buffer or object in its place, and do not free it.",
            to_check="that the size has a bound and one buffer is enough; it takes the RAM that the heap did",
        )
    elif not allocating and all(subject.linked_name(node).endswith("D0Ev") for node in releasing):
        yield from without_calls(
            subject,
            NAME,
            releasing,
            summary="Nothing allocates, but virtual destructors refer to operator delete, which keeps free.",
            fix=_OWN_DELETE,
            to_check="that no object is deleted",
        )
