"""The full newlib, where newlib-nano would do."""

from collections.abc import Iterator

from footprint.advice.evidence import cpp, formats
from footprint.advice.evidence.calls import own_callers
from footprint.advice.finding import Finding, FlagChange, Place
from footprint.advice.fixes import describe_flags
from footprint.advice.savings import Saving, together
from footprint.advice.subject import Subject
from footprint.binary.elf import EM_ARM, EM_RISCV
from footprint.binary.paths import LINKER_STUBS

NAME = "newlib-nano"

_PRINTF, _SCANF = r"_s?vfi?printf_r", r"__s?svfi?scanf_r"
# The bytes that nano has in place of any of these, in Thumb code.
_REPLACEMENTS = {
    r"_vfi?printf_r": 1050,
    r"_svfi?printf_r": 850,
    _PRINTF: 980,  # what the two share
    r"__svfi?scanf_r": 900,
    r"__ssvfi?scanf_r": 900,
    _SCANF: 780,
    "_malloc_r": 190,
    "_free_r": 190,
    "_realloc_r": 100,
}
# What those still call in nano.
_STILL_NEEDED = (
    r"_sbrk_r|__malloc_(?:un)?lock|mem(?:cpy|move|chr)|__(?:sinit|swsetup_r|swbuf_r|sfvwrite_r|sccl)"
    r"|_fflush_r|_strtou?l_r|_s?ungetc_r|__ss?refill_r|__aeabi_uidiv(?:mod)?"
)
_FLOATS = {"printf": ("_dtoa_r|_localeconv_r", 1000), "scanf": ("_strtod_r|nanf", 1200)}
# In nano, these allocate their state at the first call, and assert that they got it. That brings in stdio.
_ALLOCATING = r"s?rand|s?random|[dlms]rand48|strtok|gmtime|localtime|asctime"
_STDIO_FOR_ASSERT = 6900
_RISCV_FACTOR = 1.4
_NANO_REENT = 96  # the size of struct _reent
_FULL_REENT = 200  # that of the full library is larger in every version
_SPECS = "--specs=nano.specs"


def find(subject: Subject) -> Iterator[Finding]:
    """nano's libstdc++ is built without exceptions, so a program that throws or catches cannot use it."""
    reent = {node for node in subject.named("_?impure_data") if subject.size(node) > _FULL_REENT}
    is_full = reent or (subject.named("__malloc_av_") and subject.named("_impure_ptr"))
    has_specs = subject.elf.machine in (EM_ARM, EM_RISCV) or subject.sdk == "esp-idf"
    if not is_full or not has_specs or subject.named("_printf_i") or cpp.throws_or_catches(subject):
        return
    if subject.sdk == "esp-idf" and not subject.named(_PRINTF):
        return
    floats = _float_support(subject)
    saving = _saving(subject, reent, floats)
    if min(saving.by_region.values(), default=0) < 0:
        return
    change = _change(floats, is_named_by_script=_is_named_by_script(subject))
    lacking = _lacking_formats(subject) if subject.named(f"{_PRINTF}|{_SCANF}") else ()
    fix = describe_flags(subject, change)
    if "-lc_nano" in change.link:
        fix += "\nThe linker script names libc.a, so put -lc_nano last, or change that name to libc_nano.a."
    if lacking:
        conversions = ", ".join(sorted({place.detail for place in lacking}))
        fix = f"First rewrite the formats with {conversions}, which nano cannot convert. Then:\n{fix}"
    yield Finding(
        rule=NAME,
        summary="The full newlib is linked, in place of newlib-nano.",
        fix=fix,
        to_check=_to_check(subject, floats),
        saving=saving,
        places=lacking,
        related=subject.names(reent | subject.named("|".join(_REPLACEMENTS))),
        flags=None if lacking else change,
    )


def _float_support(subject: Subject) -> list[str]:
    """Return which of printf and scanf must keep their floats."""
    cores = {"printf": "_s?vfprintf_r", "scanf": "__s?svfscanf_r"}
    return [
        name for name, core in cores.items() if subject.named(core) and formats.may_need_floats(subject, name)
    ]


def _is_named_by_script(subject: Subject) -> bool:
    """With -nostdlib, libc.a may come from the linker script alone. GNU ld then loads it after its own stubs."""
    objects = subject.image.link_map.objects if subject.image.link_map else ()
    first = next((name for name in objects if name.endswith(("libc.a", "libg.a", LINKER_STUBS))), None)
    return first == LINKER_STUBS and any(name.endswith("libc.a") for name in objects)


def _change(floats: list[str], *, is_named_by_script: bool) -> FlagChange:
    zephyr = ["CONFIG_NEWLIB_LIBC_NANO=y", *(f"CONFIG_NEWLIB_LIBC_FLOAT_{name.upper()}=y" for name in floats)]
    library = ["-lc_nano"] if is_named_by_script else []
    esp_idf = "CONFIG_NEWLIB_NANO_FORMAT=y"
    if floats:
        esp_idf = f"First print floats as integers, which is all that its nano can. Then:\n{esp_idf}"
    return FlagChange(
        compile=(_SPECS,),
        link=(_SPECS, *(f"-Wl,-u,_{name}_float" for name in floats), *library),
        sdk_settings={
            "zephyr": "\n".join(zephyr),
            "esp-idf": esp_idf,
            "riot": " ".join(["USEMODULE += newlib_nano", *(f"{name}_float" for name in floats)]),
        },
    )


def _lacking_formats(subject: Subject) -> tuple[Place, ...]:
    places = []
    for conversion, node in formats.find_formats(subject, formats.NOT_IN_NANO):
        places += [subject.place(user, detail=conversion) for user in own_callers(subject, [node])]
    return tuple(dict.fromkeys(places))


def _to_check(subject: Subject, floats: list[str]) -> str:
    if not subject.named(f"{_PRINTF}|{_SCANF}"):
        return "that no prebuilt library depends on the full newlib, and that nano's simpler routines are fast enough"
    lacks = "long long (%lld) or C99's %zu, %jd and %hhd" + ("" if floats else ", or a float")
    return f"that no format needs {lacks}, and that the heap has room for the streams, which nano allocates"


def _saving(subject: Subject, reent: set[int], floats: list[str]) -> Saving:
    """ESP-IDF has its own allocator, and its setting changes only the formatting."""
    replaced = {pattern: nodes for pattern in _REPLACEMENTS if (nodes := subject.named(pattern))}
    if subject.sdk == "esp-idf":
        replaced = {pattern: nodes for pattern, nodes in replaced.items() if "f_r" in pattern}
        reent = set()
    replaced = {
        pattern: nodes for pattern, nodes in replaced.items() if all(map(subject.is_toolchains, nodes))
    }
    for_exceptions = subject.named(f"{cpp.VERBOSE_HANDLER}|{cpp.CONSTRUCTORS}") | cpp.library_throws(subject)
    dropped = for_exceptions.union(*replaced.values())
    dropped = set(filter(subject.is_toolchains, dropped))
    needed = subject.named("|".join([_STILL_NEEDED, *(_FLOATS[name][0] for name in floats)]))
    allocates = any(map(subject.is_toolchains, subject.named(_ALLOCATING)))
    if not floats and not allocates and _prints_only_for_assert(subject, replaced):
        del replaced["_vfi?printf_r"]
    if not replaced.keys() & {"_vfi?printf_r", "__svfi?scanf_r"}:
        needed -= subject.named("__s(?:init|wsetup_r|wbuf_r|fvwrite_r)|_fflush_r")
    if allocates:
        needed |= subject.named("__assert_func|malloc")
    gone = subject.linker.freed(dropped=dropped, needed=needed)
    code = sum(map(_REPLACEMENTS.__getitem__, replaced)) + sum(_FLOATS[name][1] for name in floats)
    has_own_handler = not all(map(subject.is_toolchains, subject.named("__assert_func")))
    if allocates and not has_own_handler and "_vfi?printf_r" not in replaced:
        code += _STDIO_FOR_ASSERT
    shrunk = subject.shrinking({node: subject.size(node) - _NANO_REENT for node in reent})
    factor = 1 if subject.elf.machine == EM_ARM else _RISCV_FACTOR
    return subject.adding(together([subject.removing(gone), shrunk]), code=code * factor)


def _prints_only_for_assert(subject: Subject, replaced: dict[str, set[int]]) -> bool:
    """The full sprintf converts floats with code that asserts. That may be all that prints to a stream."""
    to_streams, to_strings = replaced.get("_vfi?printf_r"), replaced.get("_svfi?printf_r")
    return bool(to_streams and to_strings and to_streams <= subject.linker.freed(dropped=to_strings))
