// Package layering has no code: its test holds the direction of the module's imports.
package layering
