"""The `CompilationUnit` record, which is all that `binary.sources` needs of a unit."""

from typing import NamedTuple

from footprint.binary.paths import file_name


class CompilationUnit(NamedTuple):
    """One run of the compiler: a source file, with all the headers that it included."""

    name: str  # the source's path as it was passed to the compiler
    compiled_in: str  # the compiler's working folder

    @property
    def is_lto(self) -> bool:
        """Whether GCC made this unit during link-time optimisation. It then holds code from many sources."""
        return self.name.endswith("<artificial>")

    @property
    def is_rust(self) -> bool:
        """Whether this is a Rust crate. Its name is then that of the crate's root file."""
        return self.name.endswith(".rs")

    @property
    def stem(self) -> str:
        """The source's file name up to its first dot, which its object file usually shares."""
        stem, _, _ = file_name(self.name).partition(".")
        return stem
