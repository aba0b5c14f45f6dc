"""The configuration: footprint.toml, the presets in targets/, and the command line's choice of targets.

Start with `settings.py`. `Settings.load` reads the file, and `Settings.targets` returns the `Target` objects that
the rest of footprint builds. To add a key, declare it in `schema.py` and, if it is a target's, in `target.py`.
docs/configuration.md describes the keys for users.
"""
