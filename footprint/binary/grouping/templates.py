"""`--by template`: which C++ template or Rust generic a symbol is an instance of, from its demangled name.

A template is named like its instances, with nothing between the angle brackets, and with no return type or
parameters: Ring<>::push for Ring<int, 8>::push(int const&).
"""

import re
from collections.abc import Callable, Collection
from functools import cache

from footprint.binary.figures import Owner
from footprint.binary.grouping.crates import CrateFinder

# What the compiler makes for a class or a function, such as "vtable for " and "non-virtual thunk to ".
_MADE_FOR = re.compile(r"[A-Za-z -]+ (?:for|to) ")
# In operator<<int>, the second bracket starts the arguments of operator<.
_OPERATOR = r"\boperator(?:\(\)|<=>|<<=|<<(?=[<( ]|\Z)|<=?|>>?=?|->\*?| [^<(]+)"
_ANONYMOUS = r"\(anonymous namespace\)"
_TOKEN = re.compile(rf"{_OPERATOR}|{_ANONYMOUS}|\{{lambda\(|::<(?!impl )|->|[<>() ]|\w+|.", re.DOTALL)
_BRACKET = re.compile(rf"{_OPERATOR}|->|[<>()]")
_SCOPE_AFTER_PARAMETERS = re.compile(r"(?: const| volatile| &&?)*(?=::|#|\})")
_CONSTRUCTOR_OR_DESTRUCTOR = re.compile(r"\b(\w+)(?:<>)?::~?\1(?:<>)?\Z")
_INHERENT_IMPL = re.compile(r"\A<([\w:]+<>)>")
_IMPL_FOR_ANY_TYPE = re.compile(r"\A<(?:(&(?:mut )?)(?!str )[^ ]+|(\[)[^ ]+\])(?= as )")


def template_finder(owners: Collection[Owner]) -> Callable[[Owner], str | None]:
    """Return a function that gives the template of each of these owners, or None if it is no instance.

    Rust's legacy mangling leaves out a function's arguments, so there a generic shows only by being in the program
    twice under one name. Two closures in one function share a name too, but are not generic.
    """
    crates = CrateFinder(owners)
    repeated = {
        owner.name
        for owner in owners
        if "#" in owner.suffix and "{{closure}}" not in owner.name and crates.is_rust_path(owner)
    }

    @cache
    def find_by_name(name: str) -> str | None:
        return template_of(name) or (f"{name}<>" if name in repeated else None)

    return lambda owner: find_by_name(owner.name)


def instance_of(owner: Owner) -> tuple[str, str | None, str]:
    """Return what tells one instance from another. The parts and clones of one function are one instance.

    So are the two or three functions, all of one name, that C++ makes of a constructor or a destructor.
    """
    number = owner.suffix.partition("#")[2]
    if number and _CONSTRUCTOR_OR_DESTRUCTOR.search(template_of(owner.name) or "") and "(" in owner.name:
        number = ""
    return owner.name, owner.file, number


def template_of(name: str) -> str | None:
    """Return the template that a name is an instance of, or None.

    A template among the parameters or in the return type does not make a function one.
    """
    if "<" not in name or name.startswith("["):
        return None
    made_for = _MADE_FOR.match(name)
    position = made_for.end() if made_for else 0
    kept: list[str] = []
    open_paths = 0  # the brackets of Rust's <Type as Trait>, whose content stays
    while token := _TOKEN.match(name, position):
        text, position = token[0], token.end()
        previous = kept[-1] if kept else ""
        if text == "<" and previous in ("", "<", " ", ":", "&"):
            open_paths += 1
        elif text in ("<", "::<"):
            text, position = "<>", _skip_brackets(name, position, "<")
        elif open_paths:
            open_paths -= text == ">"
        elif text == " ":
            if not previous.startswith("operator"):
                kept.clear()  # that was the return type
            continue
        elif text == "(" and name.startswith(("*", "&"), position):
            kept.clear()  # it returns a pointer to a function or an array, and its own name follows
            position += 1
            continue
        elif text in ("(", "{lambda("):
            position = _skip_brackets(name, position, "(")
            if previous == "decltype" or not kept:
                continue
            scope = _SCOPE_AFTER_PARAMETERS.match(name, position)
            if not scope:
                break
            text, position = text + ")", scope.end()  # a static or a lambda in the function follows
        kept.append(text)

    # Rust's two manglings spell the same method as Vec<T>::push and as <Vec<u8>>::push.
    template = _INHERENT_IMPL.sub(r"\1", "".join(kept))
    template, is_for_any_type = _IMPL_FOR_ANY_TYPE.subn(
        lambda found: f"<{found[1]}_" if found[1] else "<[_]", template
    )
    if "<>" not in kept and not is_for_any_type:
        return None
    return (made_for[0] if made_for else "") + template


def _skip_brackets(name: str, position: int, opening: str) -> int:
    """Return the position after the bracket that closes one just opened. In parentheses, < and > may be operators."""
    angles, parentheses = int(opening == "<"), int(opening == "(")
    for bracket in _BRACKET.finditer(name, position):
        if bracket[0] in ("(", ")"):
            parentheses += 1 if bracket[0] == "(" else -1
        elif bracket[0] in ("<", ">") and not parentheses:
            angles += 1 if bracket[0] == "<" else -1
        if angles <= 0 and parentheses <= 0:
            return bracket.end()
    return len(name)
