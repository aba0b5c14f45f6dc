"""A project's configuration, and the targets that it describes.

Commands call `Settings.load`, then `Settings.targets` with the command line's `Selection`. A `Target` is made from
these layers, each overriding the ones above it:

1. the preset's `defaults`
2. the preset's own entry for that target, if it has one
3. `[targets.NAME]` in footprint.toml
4. the command line

`vars`, `env`, `regions` and the tables of `stack` are merged name by name. Any other key is replaced whole.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from footprint import limits
from footprint.config import presets
from footprint.config.locate import CONFIG_NAME, project_root
from footprint.config.reader import parse
from footprint.config.rules import DEFAULT_RESERVED, BinaryRules, Component, Memory, StackRules
from footprint.config.schema import ConfigFile, PresetFile, StackSection, TargetSection
from footprint.config.selection import Selection
from footprint.config.target import Target, validate_name, validate_variables
from footprint.errors import InputError, did_you_mean
from footprint.text.read import read_text

_KEYS_MERGED_BY_NAME = ("vars", "env", "regions")
_INIT_ADVICE = f"`footprint init` writes {CONFIG_NAME}"


@dataclass(frozen=True)
class Settings:
    """A project's root folder, its configuration file and its data folder."""

    root: Path
    path: Path | None  # of the configuration file, if there is one
    file: ConfigFile
    data_dir: Path

    @classmethod
    def load(
        cls, repo: Path | None = None, config: Path | None = None, data_dir: Path | None = None
    ) -> "Settings":
        """Read the configuration, given the options --repo, --config and --data-dir. The file is optional."""
        root = project_root(repo)
        path = config
        if path is None and (root / CONFIG_NAME).exists():
            path = root / CONFIG_NAME
        if path is None:
            file = ConfigFile()
        else:
            file = parse(read_text(path, limits.CONFIG_BYTES), ConfigFile, path)
            path = path.resolve()
        data_dir = data_dir or root / file.data_dir
        return cls(root=root, path=path, file=file, data_dir=data_dir.resolve())

    @cached_property
    def implicit_preset(self) -> str | None:
        """Return the preset that builds any target of this project without configuration, as TFLM's does."""
        return presets.detect_implicit(self.root)

    @property
    def target_names(self) -> list[str]:
        """Return the names of the configured targets, or if there are none, the implicit preset's default."""
        if not self.file.targets and self.implicit_preset:
            return [str(presets.load(self.implicit_preset).default_target)]
        return list(self.file.targets)

    def relative_path(self, path: Path | None) -> str | None:
        """Return a path relative to the project's root, or None unless it lies below the root."""
        if path and path != self.root and path.is_relative_to(self.root):
            return path.relative_to(self.root).as_posix()
        return None

    def targets(self, selection: Selection) -> list[Target]:
        """Return the selected targets, each with a build command and at least one binary.

        Without --target, targets that have no build command are left out, as long as another has one. With
        --binary, so are targets that have none of those binaries. Any other target that cannot be built is an error.
        """
        names = list(dict.fromkeys(selection.targets)) or self.target_names
        if not names:
            raise InputError(f"no targets are configured in {self.root}; {_INIT_ADVICE}")
        targets = [self.target(name, selection) for name in names]
        if not selection.targets and any(target.build for target in targets):
            targets = [target for target in targets if target.build]
        for target in targets:
            self._require_buildable(target, selection)
        for binary in selection.binaries:
            if not any(binary in target.binaries for target in targets):
                known = [known_binary for name in names for known_binary in self.target(name).binaries]
                raise InputError(f"no binary {binary!r}{did_you_mean(binary, known)}")
        return [target for target in targets if target.binaries]

    def target(self, name: str, selection: Selection | None = None) -> Target:
        """Return a target with its preset and the command line's choices applied.

        Any valid name is a target. One that neither the file nor an implicit preset describes has no build
        command, but `log` can still record binaries under it.
        """
        selection = selection or Selection()
        section = self.file.targets.get(validate_name(name, "target"), TargetSection())
        preset_name = self._preset_name(section)
        preset = presets.load(preset_name) if preset_name else None

        preset_layers = _preset_layers(preset, name, {**section.vars, **selection.vars})
        keys = _merge_layers([*preset_layers, section])
        keys.pop("stack", None)
        stack = _stack_rules([layer.stack for layer in preset_layers if layer.stack], section.stack)
        if selection.arch:
            keys["arch"] = selection.arch
        if selection.build_type:
            keys["build_type"] = selection.build_type
        keys["preset"] = preset_name
        keys["vars"] = validate_variables({**keys["vars"], **selection.vars})
        keys["env"] = validate_variables(keys["env"])
        keys["binaries"] = self._binary_paths(
            name, configured=keys.get("binaries", {}), preset=preset, selected=selection.binaries
        )
        if "submodules" in keys:
            keys["submodules"] = tuple(sorted({Path(path).as_posix() for path in keys["submodules"]}))
        # These two keys go into the rules. Every other key is a field of `Target` with the same name.
        regions, reserved = keys.pop("regions"), keys.pop("reserved", DEFAULT_RESERVED)
        memories = tuple(Memory(label, region.origin, region.length) for label, region in regions.items())
        if keys.get("options") and not any(
            "{options}" in word for line in keys.get("build", ()) for word in line
        ):
            raise InputError(f"{self.path}: targets.{name}.options is not used; put {{options}} in `build`")
        has_own_downloads = section.build or section.keep or section.setup
        return Target(
            name=name,
            series_vars=dict(selection.vars),
            downloaded_compilers=preset.downloaded_compilers if preset else (),
            runs_in_folder=bool(preset and preset.runs_in_folder and not section.build),
            writes_in_sources=bool(preset and preset.writes_in_sources),
            tool_variables=preset.variables if preset else (),
            can_lean=bool(preset and preset.lean and not section.build),
            pins_name_variables=bool(preset and preset.pins_name_variables and not has_own_downloads),
            ignore=self._ignore_patterns(preset, section, keys["binaries"]),
            rules=BinaryRules(reserved, memories, self.components(preset), stack),
            **keys,
        )

    def target_for_external_binary(self, selection: Selection) -> Target:
        """Return the target of a binary that something else built: the selected one, or the project's only one."""
        if len(selection.targets) > 1:
            raise InputError("a FILE belongs to one --target")
        names = selection.targets or self.target_names
        if len(names) != 1:
            raise InputError("pass --target: any name for the board or configuration that the binary is for")
        return self.target(names[0], selection)

    def components(self, preset: PresetFile | None) -> tuple[Component, ...]:
        """Return the user's components followed by the preset's, so that the user's match first."""
        named_patterns = list(self.file.components.items())
        if preset:
            named_patterns += preset.components.items()
        return tuple(Component(name, patterns) for name, patterns in named_patterns)

    def rules_for_file(self, file: Path, target: str | None) -> tuple[BinaryRules, Path | None]:
        """Return the rules and the linker script with which to read a binary that the user named.

        They are those of `target`, if it is given. Otherwise the candidates are the targets that have a binary of
        the file's name, or all targets if none has. If the candidates disagree, no regions or script are guessed:
        only the components apply, theirs if they share them and otherwise the user's own.
        """
        candidates = self.targets_for_file(file, target)
        stack_rules = {candidate.rules.stack for candidate in candidates}
        stack = stack_rules.pop() if len(stack_rules) == 1 else StackRules()
        readings = {
            (replace(candidate.rules, stack=stack), candidate.linker_script_path(self.root))
            for candidate in candidates
        }
        if len(readings) == 1:
            return readings.pop()
        component_lists = {candidate.rules.components for candidate in candidates}
        if len(component_lists) == 1:
            return BinaryRules(components=component_lists.pop(), stack=stack), None
        return BinaryRules(components=self.components(None), stack=stack), None

    def targets_for_file(self, file: Path, target: str | None) -> list[Target]:
        """Return the targets that a binary may come from."""
        if target and target not in self.file.targets and not self.implicit_preset:
            raise InputError(f"no target {target!r}{did_you_mean(target, self.target_names)}")
        targets = [self.target(name) for name in ([target] if target else self.target_names)]
        return [candidate for candidate in targets if file.stem in candidate.binaries] or targets

    def _require_buildable(self, target: Target, selection: Selection) -> None:
        if not target.build:
            if target.name not in self.file.targets:
                hint = did_you_mean(target.name, self.target_names) or f"; {_INIT_ADVICE}"
                raise InputError(f"no target {target.name!r}{hint}")
            raise InputError(f"{self.path}: targets.{target.name} needs `build` or `preset` to be built")
        if not target.binaries and not selection.binaries:
            raise InputError(f"{self.path}: targets.{target.name} needs `binaries`")

    def _preset_name(self, section: TargetSection) -> str | None:
        if section.preset:
            return section.preset
        if section.build:
            return None
        return self.implicit_preset

    def _binary_paths(
        self,
        target: str,
        *,
        configured: Mapping[str, str | None],
        preset: PresetFile | None,
        selected: Sequence[str],
    ) -> dict[str, str]:
        """Return the path of each binary to measure, by its name."""
        if not selected:
            names = list(configured)
        elif preset and preset.defaults.binaries is not None:
            names = list(selected)  # such a preset is told which binaries to build, so it can build any
        else:
            names = [name for name in selected if name in configured]

        paths = {}
        for name in names:
            path = configured.get(validate_name(name, "binary"))
            if preset and not path:
                path = preset.other_binary_paths.get(name) or preset.binary_path.replace("{name}", name)
            if path is None:
                raise InputError(
                    f"{self.path}: targets.{target}.binaries needs each binary's path, "
                    f'such as {{ {name} = "{{build_dir}}/{name}.elf" }}'
                )
            paths[name] = path
        return paths

    def _ignore_patterns(
        self, preset: PresetFile | None, section: TargetSection, binaries: Mapping[str, str]
    ) -> tuple[str, ...]:
        """Return the patterns of files that no build reads. A preset's hold only for its own build command."""
        if preset is None or section.build:
            return self.file.ignore
        patterns = preset.ignore + self.file.ignore
        if set(binaries) <= set(preset.defaults.binaries or ()):
            return preset.ignore_for_default_binaries + patterns
        return patterns


def _preset_layers(
    preset: PresetFile | None, target: str, variables: Mapping[str, str]
) -> list[TargetSection]:
    """Return a preset's layers for a target. With TARGET=bluepill, a TFLM target of any name gets bluepill's."""
    if preset is None:
        return []
    entry_name = variables.get(preset.target_var or "", target)
    return [preset.defaults, preset.targets.get(entry_name, TargetSection())]


def _stack_rules(of_preset: Sequence[StackSection], own: StackSection | None) -> StackRules:
    """Merge the tables name by name. The user's own setting for a name replaces the preset's."""
    layers = [*of_preset, own or StackSection()]

    def names(layer: StackSection) -> set[str]:
        return {*layer.tasks, *layer.calls, *layer.recursion, *layer.frames, *layer.interrupts}

    sizes = [layer.size for layer in layers if layer.size is not None]
    levels = [layer.interrupt_levels for layer in layers if layer.interrupt_levels is not None]
    return StackRules(
        size=sizes[-1] if sizes else None,
        tasks=tuple({name: size for layer in layers for name, size in layer.tasks.items()}.items()),
        calls=tuple({name: callees for layer in layers for name, callees in layer.calls.items()}.items()),
        recursion=tuple({name: most for layer in layers for name, most in layer.recursion.items()}.items()),
        frames=tuple({name: size for layer in layers for name, size in layer.frames.items()}.items()),
        interrupts=tuple(dict.fromkeys(name for layer in layers for name in layer.interrupts)),
        interrupt_levels=levels[-1] if levels else 1,
        optional=frozenset(name for layer in of_preset for name in names(layer)) - names(layers[-1]),
    )


def _merge_layers(layers: Sequence[TargetSection]) -> dict[str, Any]:
    """Return the keys that any layer sets. A later layer overrides an earlier one."""
    keys: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer:
            if key in _KEYS_MERGED_BY_NAME:
                keys[key] = {**keys.get(key, {}), **value}
            elif value is not None:
                keys[key] = value
    return keys
