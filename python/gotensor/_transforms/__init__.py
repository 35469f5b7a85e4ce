"""The function transforms. Each runs a function under a level: see engine/transform_level.go."""
