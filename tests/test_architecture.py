"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import re
import sys
from collections import Counter

import footprint
from tests.support import ROOT, sh

PACKAGE = ROOT / "footprint"
MODULES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")
}

CHANGES_FILES = re.compile(
    r".*\.(write_text|write_bytes|unlink|rmdir|mkdir|symlink_to|hardlink_to|chmod|to_csv)"
    r"|os\.(remove\w*|rename\w*|replace|makedirs|link|symlink|utime|f?truncate|write)"
    r"|shutil\.(copy\w*|move|rmtree)|tempfile\.(mk\w+|Named\w+|TemporaryDirectory)"
)


def calls(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call)]


def changes_files(call):
    name = ast.unparse(call.func)
    arguments = [ast.unparse(each) for each in [*call.args, *(keyword.value for keyword in call.keywords)]]
    if re.fullmatch(r"(.*\.)?open", name):
        writes = any(
            re.fullmatch(r"'[rb]*[wax+][b+]*'|.*O_(WRONLY|RDWR|CREAT).*", each) for each in arguments
        )
        return writes and "os.devnull" not in arguments
    # OwnFolder has methods of these names too, which take one more argument than Path's.
    if name.endswith(".touch"):
        return not call.args or arguments[0][0].isdigit()
    if name.endswith((".rename", ".replace")) and len(call.args) == 1 and not call.keywords:
        return True
    return bool(CHANGES_FILES.fullmatch(name))


def test_only_one_module_changes_files():
    found = {
        name: [call.lineno for call in calls(tree) if changes_files(call)] for name, tree in MODULES.items()
    }
    assert len(found.pop("files.py")) > 15
    # The tracer is a program of its own. It writes to a pipe, standard error, a descriptor that it is given,
    # and the memory of a compiler whose flags it changes.
    assert len(found.pop("builder/inputs/tracer.py")) == 4
    assert {name: lines for name, lines in found.items() if lines} == {}


def test_every_test_is_collected():
    """pytest passes over some folders, such as build/, and over files with the wrong name, without a word."""
    written = {
        f"{path.relative_to(ROOT)}::{name}"
        for path in (ROOT / "tests").rglob("*.py")
        for name in re.findall(r"^def (test\w*)", path.read_text(), re.MULTILINE)
    }
    listing = sh(sys.executable, "-m", "pytest", "--collect-only", "-q", "-p", "no:cacheprovider", cwd=ROOT)
    collected = {line.partition("[")[0] for line in listing.splitlines()}
    assert len(written) > 300
    assert sorted(written - collected) == []


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name for tree in MODULES.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_no_package_hides_a_public_function():
    """Importing footprint.tune would make that name the package, for every later user of the function."""
    assert {path.stem for path in PACKAGE.iterdir()} & set(footprint.__all__) == set()


def test_modules_and_public_definitions_have_docstrings():
    """A method that overrides another may rely on that one's docstring."""
    missing = []
    for name, tree in MODULES.items():
        definitions = list(tree.body)
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_") and not node.bases:
                definitions += node.body
        public = [
            node
            for node in definitions
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and not node.name.startswith("_")
        ]
        missing += [
            f"{name}: {getattr(node, 'name', 'the module')}"
            for node in [tree, *public]
            if not ast.get_docstring(node)
        ]
    assert missing == []
