"""The keys of footprint.toml (`ConfigFile`) and of a preset (`PresetFile`).

Each class is one TOML table, and each field one key, so a field's name cannot change. `values` has the fields'
types, and `reader` checks a file against these models. docs/configuration.md, docs/ci.md and docs/tune.md explain
the keys to users.
"""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from footprint.config.values import (
    BinaryPaths,
    Bytes,
    BytesOrShare,
    BytesOrSymbol,
    CommandLine,
    CommandLines,
    Patterns,
    RepositoryPaths,
    Seconds,
    Text,
    TextOrVariables,
    Words,
)

_MOST_TRIALS = 1000
_MOST_ACTIVATIONS = 10_000
_MOST_INTERRUPT_LEVELS = 256
_MOST_SCALE_VALUES = 1000


class ConfigTable(BaseModel):
    """The base of every table. An unknown key is an error, and so is a value of the wrong type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True, allow_inf_nan=False)


class RegionSection(ConfigTable):
    """One memory region in a target's `regions`."""

    origin: Bytes
    length: Bytes


class StackSection(ConfigTable):
    """A target's `[stack]` table. `StackRules` says what each key is for."""

    size: BytesOrSymbol | None = None
    tasks: dict[str, BytesOrSymbol] = {}
    calls: dict[str, Words] = {}
    recursion: dict[str, Annotated[int, Field(ge=1, le=_MOST_ACTIVATIONS)]] = {}
    frames: dict[str, Bytes] = {}
    interrupts: Words = ()
    interrupt_levels: Annotated[int, Field(ge=0, le=_MOST_INTERRUPT_LEVELS)] | None = None


class TargetSection(ConfigTable):
    """A `[targets.NAME]` table as it is written, or a preset's defaults for one.

    None means that the key is left to the preset. `Settings.target` merges the two into a `Target`, whose fields
    have the same names and say what each key is for.
    """

    preset: str | None = None
    arch: str | None = None
    build_type: str | None = None
    folder: str | None = None
    build: CommandLines | None = None
    options: Words | None = None
    binaries: BinaryPaths | None = None
    vars: dict[str, Text] = {}
    env: dict[str, Text] = {}
    toolchain: Words | None = None
    setup: CommandLines | None = None
    submodules: RepositoryPaths | None = None
    keep: RepositoryPaths | None = None
    pins: Patterns | None = None
    run: CommandLine | None = None
    trials: Annotated[int, Field(ge=1, le=_MOST_TRIALS)] | None = None
    timeout: Seconds | None = None
    ccache: Literal["path", "launcher", "off"] | None = None
    reserved: Words | None = None
    regions: dict[str, RegionSection] = {}
    linker_script: str | None = None
    stack: StackSection | None = None


class Budget(ConfigTable):
    """A `[[budgets]]` table: a limit that `check` puts on a metric's value, on its growth, or on both."""

    target: str = "*"  # this and `binary` are globs
    binary: str = "*"
    metric: str = Field(min_length=1)
    max: BytesOrShare | None = None
    max_growth: BytesOrShare | None = None

    @model_validator(mode="after")
    def _require_a_limit(self) -> Self:
        if self.max is None and self.max_growth is None:
            raise ValueError("needs max or max_growth")
        return self


class TuneLimit(ConfigTable):
    """One of `[tune]`'s `limits`: the bounds on a score from `evaluate`, or on a metric of the binary."""

    max_loss: float | None = None  # how far the number may fall below the reference build's
    max: float | None = None
    min: float | None = None

    @model_validator(mode="after")
    def _require_a_reachable_limit(self) -> Self:
        if self.max_loss is None and self.max is None and self.min is None:
            raise ValueError("needs max_loss, max or min")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so nothing can meet it")
        return self


class TuneScale(ConfigTable):
    """`[tune]`'s `scale`: an integer variable whose every value is built before the knobs are searched."""

    name: str
    first: int = Field(alias="from")
    last: int = Field(alias="to")
    maximize: Words = ()  # the scores that choose the best value; later ones break ties

    @model_validator(mode="after")
    def _require_a_short_range(self) -> Self:
        if abs(self.last - self.first) >= _MOST_SCALE_VALUES:
            raise ValueError(
                f"spans more than {_MOST_SCALE_VALUES:,} values, and each is a build; narrow `from` and `to`"
            )
        return self


class TuneCompanion(ConfigTable):
    """A knob's `retune`: a second variable, each of whose values is tried with each of the knob's."""

    name: str
    values: list[Text] = Field(min_length=1)


class TuneFlags(ConfigTable):
    """A knob's `flags`: what to add to the commands of one toolchain, and what to take out of them."""

    compile: Words = ()
    compile_cpp: Words = ()
    link: Words = ()
    remove: Words = ()
    toolchain: str = ""  # such as arm-none-eabi; empty for the host's

    @model_validator(mode="after")
    def _require_a_flag(self) -> Self:
        flags = (*self.compile, *self.compile_cpp, *self.link, *self.remove)
        if not flags:
            raise ValueError("needs compile, compile_cpp, link or remove")
        if not all(flag.strip() and flag.isprintable() for flag in flags):
            raise ValueError("has a flag that is empty or holds a control character")
        return self


class TuneKnob(ConfigTable):
    """One choice that `tune` searches. A value sets the variable `name`, or is a table that sets several.

    A knob with `flags` has no values: it is tried without and with them.
    """

    name: str
    values: list[TextOrVariables] = Field([], min_length=1)
    retune: TuneCompanion | None = None
    flags: TuneFlags | None = None

    @model_validator(mode="after")
    def _require_values_or_flags(self) -> Self:
        if bool(self.values) == bool(self.flags):
            raise ValueError("needs either `values` or `flags`")
        return self


class TuneSection(ConfigTable):
    """The `[tune]` table: what to minimise, what may be changed, and what must still hold."""

    target: str | None = None
    binary: str | None = None
    minimize: str = "total"
    evaluate: CommandLine | None = None
    validate_command: CommandLine | None = Field(None, alias="validate")  # pydantic has its own `validate`
    limits: dict[str, TuneLimit] = {}
    reference: dict[str, Text] | None = None  # the variables of the build from which loss is measured
    scale: TuneScale | None = None
    knobs: list[TuneKnob] = []

    @model_validator(mode="after")
    def _require_each_variable_once(self) -> Self:
        names = [self.scale.name] if self.scale else []
        for knob in self.knobs:
            names += _variables_set_by(knob)
        for name in names:
            if name and names.count(name) > 1:
                raise ValueError(
                    f"{name} is set in two places; a variable belongs to one knob, retune or scale"
                )
        return self


class AdviseSection(ConfigTable):
    """The `[advise]` table."""

    ignore: Words = ()  # each is a rule's name, or RULE:SYMBOL


class ConfigFile(ConfigTable):
    """The whole of footprint.toml. With no file, every key has its default."""

    data_dir: str = "data/continuous_builds/size_profiling"
    ignore: Patterns = ()  # paths that no build reads
    targets: dict[str, TargetSection] = {}
    components: dict[str, Patterns] = {}
    budgets: list[Budget] = []
    tune: TuneSection | None = None
    advise: AdviseSection = Field(default_factory=AdviseSection)


class PresetCi(ConfigTable):
    """A preset's `[ci]`: what the jobs of `init --ci` need besides Debian's packages for its `tools`."""

    commands: Words = ()  # lines of shell, with {folder} and {arch}; a line with one that is not set is left out
    advice: str | None = None  # what is left for the user to add


class PresetFile(ConfigTable):
    """The whole of a preset's file in targets/."""

    detect: Words  # the preset fits a project that has any of these files
    detect_text: str | None = None  # a regular expression that this file's text must also match
    priority: int = 0  # of several presets that fit, the highest wins
    tools: Words = ()  # the programs that its script runs
    board_var: str | None = None  # the variable that names the board, if a build needs one
    default_target: str | None = None  # set if the preset needs no configuration
    target_var: str | None = None  # the variable that, when set, names the entry of `targets` to use
    binary_path: str  # where the build puts a binary, with {name} for its name
    other_binary_paths: dict[str, str] = {}  # those that are elsewhere, by name
    programs: Patterns = ("*",)  # which ELF programs of its trial build `init` lists
    usual_binaries: Words = ()  # what `init` lists if there is no trial build to go by
    component_patterns: Words = ()  # match a folder's objects, given its {name}, {path} or {flat_path}
    runs_in_folder: bool = False  # its build command runs in `folder`
    writes_in_sources: bool = False  # even though the binaries come from {build_dir}
    variables: Words = ()  # those of the shell that its tools read by themselves; a name may end in *
    downloaded_compilers: Words = ()  # the paths of compilers that the build itself downloads
    pins_name_variables: bool = False  # only a variable that its pin files name can choose a download
    lean: bool = False  # the build honours FOOTPRINT_LEAN
    ignore: Patterns = ()
    ignore_for_default_binaries: Patterns = ()  # ignored too, unless other binaries are asked for
    defaults: TargetSection
    targets: dict[str, TargetSection] = {}  # further defaults, by the target's name
    components: dict[str, Patterns] = {}
    ci: PresetCi = Field(default_factory=PresetCi)
    knobs: list[TuneKnob] = []  # those that `tune` suggests


def _variables_set_by(knob: TuneKnob) -> list[str]:
    """Return the variables that a knob's values set, each once, followed by its companion variable."""
    variables = {f"flags:{knob.name}"} if knob.flags else set()
    for value in knob.values:
        if isinstance(value, str):
            variables.add(knob.name)
        else:
            variables.update(value)
    names = sorted(variables)
    if knob.retune:
        names.append(knob.retune.name)
    return names
