"""The keys of footprint.toml and of a preset."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

from footprint.config.globs import path_matcher
from footprint.config.quantities import BytesOrPercent, parse_amount, parse_bytes, parse_seconds


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float):
        return str(value)
    raise ValueError("should be text or a number")


def _as_command(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not value or any(isinstance(word, list | dict) for word in value):
        raise ValueError('should be a list of words, such as ["make", "-j{jobs}"]; no shell reads it')
    return tuple(map(_as_text, value))


def _as_commands(value: object) -> tuple[tuple[str, ...], ...]:
    if isinstance(value, list) and all(isinstance(item, list) for item in value):
        return tuple(map(_as_command, value))
    return (_as_command(value),)


def _as_words(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        return (value,)
    if not isinstance(value, list) or not all(isinstance(word, str) and word for word in value):
        raise ValueError('should be a list of texts, such as ["a", "b"]')
    return tuple(value)


def _as_patterns(value: object) -> tuple[str, ...]:
    patterns = _as_words(value)
    path_matcher(patterns)
    return patterns


def _as_inner_paths(value: object) -> tuple[str, ...]:
    paths = tuple(path.rstrip("/") for path in _as_words(value))
    for path in paths:
        if path.startswith("/") or path in ("", ".") or {"..", ".git"} & set(path.split("/")):
            raise ValueError(f"{path!r} should be a path inside the repository")
    return paths


def _as_binaries(value: object) -> dict[str, str | None]:
    if isinstance(value, dict) and all(isinstance(path, str) for path in value.values()):
        return value
    if isinstance(value, list):
        return dict.fromkeys(_as_words(value))
    raise ValueError('should be a list of names, or a table such as { app = "{build_dir}/app.elf" }')


def _as_settings(value: object) -> object:
    return (
        {name: _as_text(item) for name, item in value.items()} if isinstance(value, dict) else _as_text(value)
    )


Text = Annotated[str, BeforeValidator(_as_text)]
Bytes = Annotated[int, PlainValidator(parse_bytes)]
BytesOrShare = Annotated[BytesOrPercent, PlainValidator(parse_amount)]
Seconds = Annotated[float, PlainValidator(parse_seconds)]
Words = Annotated[tuple[str, ...], PlainValidator(_as_words)]
Patterns = Annotated[tuple[str, ...], PlainValidator(_as_patterns)]
CommandLine = Annotated[tuple[str, ...], PlainValidator(_as_command)]
CommandLines = Annotated[tuple[tuple[str, ...], ...], PlainValidator(_as_commands)]


class ConfigTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True, allow_inf_nan=False)


class RegionSection(ConfigTable):
    origin: Bytes
    length: Bytes


class TargetSection(ConfigTable):
    """None means that the key is left to the preset."""

    preset: str | None = None
    arch: str | None = None
    build_type: str | None = None
    folder: str | None = None
    build: CommandLines | None = None
    binaries: Annotated[dict[str, str | None], PlainValidator(_as_binaries)] | None = None
    vars: dict[str, Text] = {}
    env: dict[str, Text] = {}
    toolchain: Words | None = None
    setup: CommandLines | None = None
    keep: Annotated[tuple[str, ...], PlainValidator(_as_inner_paths)] | None = None
    pins: Patterns | None = None
    run: CommandLine | None = None
    trials: Annotated[int, Field(ge=1, le=1000)] | None = None
    timeout: Seconds | None = None
    ccache: Literal["path", "launcher", "off"] | None = None
    reserved: Words | None = None
    regions: dict[str, RegionSection] = {}
    linker_script: str | None = None


class Budget(ConfigTable):
    target: str = "*"
    binary: str = "*"
    metric: str = Field(min_length=1)
    max: BytesOrShare | None = None
    max_growth: BytesOrShare | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.max is None and self.max_growth is None:
            raise ValueError("needs max or max_growth")
        return self


class TuneLimit(ConfigTable):
    max_loss: float | None = None
    max: float | None = None
    min: float | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.max_loss is None and self.max is None and self.min is None:
            raise ValueError("needs max_loss, max or min")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so nothing can meet it")
        return self


class TuneScale(ConfigTable):
    name: str
    first: int = Field(alias="from")
    last: int = Field(alias="to")
    maximize: Words = ()

    @model_validator(mode="after")
    def _can_be_swept(self) -> Self:
        if abs(self.last - self.first) >= 1000:
            raise ValueError("spans more than 1,000 values, and each is a build; narrow `from` and `to`")
        return self


class TuneCompanion(ConfigTable):
    name: str
    values: list[Text] = Field(min_length=1)


class TuneKnob(ConfigTable):
    name: str
    values: list[Annotated[str | dict[str, str], PlainValidator(_as_settings)]] = Field(min_length=1)
    retune: TuneCompanion | None = None


class TuneSection(ConfigTable):
    target: str | None = None
    binary: str | None = None
    minimize: str = "total"
    evaluate: CommandLine | None = None
    validate_command: CommandLine | None = Field(None, alias="validate")
    limits: dict[str, TuneLimit] = {}
    reference: dict[str, Text] | None = None
    scale: TuneScale | None = None
    knobs: list[TuneKnob] = []

    @model_validator(mode="after")
    def _sets_each_variable_once(self) -> Self:
        names = [self.scale.name] if self.scale else []
        for knob in self.knobs:
            tables = ([knob.name] if isinstance(value, str) else value for value in knob.values)
            names += sorted({name for table in tables for name in table})
            names += [knob.retune.name] if knob.retune else []
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"{twice} is set in two places; a variable belongs to one knob, retune or scale")
        return self


class ConfigFile(ConfigTable):
    data_dir: str = "data/continuous_builds/size_profiling"
    ignore: Patterns = ()
    targets: dict[str, TargetSection] = {}
    components: dict[str, Patterns] = {}
    budgets: list[Budget] = []
    tune: TuneSection | None = None


class PresetFile(ConfigTable):
    detect: Words  # a project with any of these files is one of this kind
    default_target: str | None = None  # set where the preset needs no configuration
    target_var: str | None = None  # the variable that, when set, names the entry of `targets` to use
    binary_path: str
    downloaded_compilers: Words = ()
    lean: bool = False  # the build honours FOOTPRINT_LEAN
    ignore: Patterns = ()
    ignore_for_default_binaries: Patterns = ()
    defaults: TargetSection
    targets: dict[str, TargetSection] = {}
    components: dict[str, Patterns] = {}
    knobs: list[TuneKnob] = []
