"""The code for leaving the program, in firmware that has nowhere to go."""

from collections.abc import Iterator

from footprint.advice.evidence.calls import caller_places, chain_through, is_one_call, own_callers
from footprint.advice.evidence.one_call import describe_call
from footprint.advice.finding import Finding
from footprint.advice.subject import Subject

NAME = "atexit"

_STUBS = """\
Define these in a C file, so that the library's are left out:
int atexit(void (*function)(void)) { return 0; }
void exit(int status) { for (;;); }"""
_SMALLEST_SAVING = 256
# With semihosting, `exit` gives the status to a debugger or a simulator.
_SEMIHOSTING = "initialise_monitor_handles|sys_semihost"


def find(subject: Subject) -> Iterator[Finding]:
    """A handler that is registered can run only if something calls `exit`. Start-up code does, if main returns."""
    atexit = set(filter(subject.is_toolchains, subject.named("atexit")))
    exits = set(filter(subject.is_toolchains, subject.named("exit")))
    if subject.is_hosted or subject.named(_SEMIHOSTING):
        return
    registering, leaving = own_callers(subject, atexit), own_callers(subject, exits)
    if (registering and leaving) or any(subject.is_ignored(NAME, node) for node in registering | leaving):
        return
    callers = registering | leaving
    if callers and not is_one_call(subject, callers):
        return
    # In the full newlib, this constructor comes with `atexit`, and calls it.
    dropped = atexit | exits | subject.named("register_fini")
    gone = subject.linker.freed(dropped=dropped)
    if not atexit | exits or sum(map(subject.size, gone)) < _SMALLEST_SAVING:
        return
    cause = describe_call(subject, callers) if callers else "the start-up code, in case main returns"
    yield Finding(
        rule=NAME,
        summary=f"The code for exit and its handlers is there for {cause}.",
        fix=_STUBS,
        to_check="that nothing relies on a handler, a flush or _exit when the program ends",
        saving=subject.removing(gone),
        places=caller_places(subject, callers),
        chain=chain_through(subject, callers),
    )
