"""footprint.toml and the presets, validated."""
