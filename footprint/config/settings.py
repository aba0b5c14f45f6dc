"""A project's configuration, with presets resolved into targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from footprint import limits
from footprint.config import presets
from footprint.config.locate import CONFIG_NAME, project_root
from footprint.config.reader import parse
from footprint.config.rules import DEFAULT_RESERVED, BinaryRules, Component, Memory
from footprint.config.schema import ConfigFile, PresetFile, TargetSection
from footprint.config.selection import Selection
from footprint.config.target import Target, validate_name, validate_variables
from footprint.errors import InputError, did_you_mean
from footprint.text.read import read_text


@dataclass(frozen=True)
class Settings:
    root: Path
    path: Path | None  # of the configuration file, where there is one
    file: ConfigFile
    data_dir: Path

    @classmethod
    def load(
        cls, repo: Path | None = None, config: Path | None = None, data_dir: Path | None = None
    ) -> "Settings":
        root = project_root(repo)
        path = config or (root / CONFIG_NAME if (root / CONFIG_NAME).exists() else None)
        file = parse(read_text(path, limits.CONFIG_BYTES), ConfigFile, path) if path else ConfigFile()
        return cls(root, path and path.resolve(), file, (data_dir or root / file.data_dir).resolve())

    @cached_property
    def implicit_preset(self) -> str | None:
        """The preset that serves any target name here without configuration."""
        name = presets.detect(self.root)
        return name if name and presets.load(name).default_target else None

    @property
    def target_names(self) -> list[str]:
        if self.file.targets or not (preset := self.implicit_preset):
            return list(self.file.targets)
        return [str(presets.load(preset).default_target)]

    def inside(self, path: Path | None) -> str | None:
        """The repository-relative form of a path, if it has one."""
        if path and path != self.root and path.is_relative_to(self.root):
            return path.relative_to(self.root).as_posix()
        return None

    def targets(self, selection: Selection) -> list[Target]:
        """The chosen targets, each with a build command and at least one binary."""
        names = list(dict.fromkeys(selection.targets)) or self.target_names
        if not names:
            raise InputError(
                f"no targets are configured in {self.root}; `footprint init` writes {CONFIG_NAME}"
            )
        targets = [self.target(name, selection) for name in names]
        if not selection.targets:
            targets = [target for target in targets if target.build] or targets
        for target in targets:
            if target.name not in self.file.targets and not target.build:
                hint = (
                    did_you_mean(target.name, self.target_names) or f"; `footprint init` writes {CONFIG_NAME}"
                )
                raise InputError(f"no target {target.name!r}{hint}")
            if not target.build:
                raise InputError(f"{self.path}: targets.{target.name} needs `build` or `preset` to be built")
            if not target.binaries and not selection.binaries:
                raise InputError(f"{self.path}: targets.{target.name} needs `binaries`")
        for binary in selection.binaries:
            if not any(binary in target.binaries for target in targets):
                known = [name for each in names for name in self.target(each).binaries]
                raise InputError(f"no binary {binary!r}{did_you_mean(binary, known)}")
        return [target for target in targets if target.binaries]

    def target(self, name: str, selection: Selection | None = None) -> Target:
        """Any name is a target: one that is not configured has no build command, and serves `log`."""
        selection = selection or Selection()
        section = self.file.targets.get(validate_name(name, "target"), TargetSection())
        preset_name = section.preset or (None if section.build else self.implicit_preset)
        preset = presets.load(preset_name) if preset_name else None
        layers = [section]
        if preset:
            flavour = {**section.vars, **selection.vars}.get(preset.target_var or "", name)
            layers = [preset.defaults, preset.targets.get(flavour, TargetSection()), section]
        keys = _merged(layers)
        keys |= {key: value for key in ("arch", "build_type") if (value := getattr(selection, key))}
        keys["preset"] = preset_name
        keys["vars"] = validate_variables({**keys["vars"], **selection.vars})
        keys["env"] = validate_variables(keys["env"])
        keys["binaries"] = self._binaries(name, keys.get("binaries", {}), preset, selection)
        memories = tuple(
            Memory(key, value.origin, value.length) for key, value in keys.pop("regions").items()
        )
        rules = BinaryRules(keys.pop("reserved", DEFAULT_RESERVED), memories, self.components(preset))
        return Target(
            name=name,
            series_vars=dict(selection.vars),
            downloaded_compilers=preset.downloaded_compilers if preset else (),
            can_lean=bool(preset and preset.lean and not section.build),
            ignore=self._ignored(preset, section, keys["binaries"]),
            rules=rules,
            **keys,
        )

    def one_target(self, selection: Selection) -> Target:
        """The target of a binary that something else built."""
        if len(selection.targets) > 1:
            raise InputError("a FILE belongs to one --target")
        names = selection.targets or self.target_names
        if len(names) != 1:
            raise InputError("give --target: any name for the board or configuration that the binary is for")
        return self.target(names[0], selection)

    def components(self, preset: PresetFile | None) -> tuple[Component, ...]:
        tables = [self.file.components, preset.components if preset else {}]
        return tuple(Component(name, patterns) for table in tables for name, patterns in table.items())

    def reading_of(self, file: Path, target: str | None) -> tuple[BinaryRules, Path | None]:
        """The rules and linker script for a file: those of the target that it seems to come from."""
        if target and target not in self.file.targets and not self.implicit_preset:
            raise InputError(f"no target {target!r}{did_you_mean(target, self.target_names)}")
        targets = [self.target(name) for name in ([target] if target else self.target_names)]
        named = [each for each in targets if file.stem in each.binaries]
        candidates = {(each.rules, each.script_in(self.root)) for each in named or targets}
        if len(candidates) == 1:
            return candidates.pop()
        shared = {rules.components for rules, _ in candidates}
        return BinaryRules(components=shared.pop() if len(shared) == 1 else self.components(None)), None

    def _binaries(
        self,
        target: str,
        configured: Mapping[str, str | None],
        preset: PresetFile | None,
        selection: Selection,
    ) -> dict[str, str]:
        # A preset that is told which binaries to build can build any; the others have the configured ones.
        open_ended = preset is not None and preset.defaults.binaries is not None
        chosen = [name for name in selection.binaries if open_ended or name in configured]
        binaries = {}
        for name in chosen if selection.binaries else configured:
            path = configured.get(validate_name(name, "binary"))
            if path is None and preset is None:
                raise InputError(
                    f"{self.path}: targets.{target}.binaries needs each binary's path, "
                    f'such as {{ {name} = "{{build_dir}}/{name}.elf" }}'
                )
            binaries[name] = path or (preset.binary_path.replace("{name}", name) if preset else "")
        return binaries

    def _ignored(
        self, preset: PresetFile | None, section: TargetSection, binaries: Mapping[str, str]
    ) -> tuple[str, ...]:
        patterns: tuple[str, ...] = ()
        if preset and not section.build:
            patterns = preset.ignore
            if set(binaries) <= set(preset.defaults.binaries or ()):
                patterns = preset.ignore_for_default_binaries + patterns
        return patterns + self.file.ignore


def _merged(layers: Sequence[TargetSection]) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer:
            if key in ("vars", "env", "regions"):
                keys[key] = {**keys.get(key, {}), **value}
            elif value is not None:
                keys[key] = value
    return keys
