// Package typeobj defines the Python classes that stand for the engine's values: Tensor, the legacy
// tensor types, storages, dtypes, layouts and devices. It also keeps the default tensor type.
//
// The GIL guards all of its state. It is not a promised package.
package typeobj
