// Package typeobj defines the Python classes that stand for the engine's values: Tensor, the legacy
// tensor types, storages, dtypes, layouts and devices. It also keeps the default tensor type.
//
// An object refers to its Go value by a handle (handles.go), and a tensor has at most one object
// (tensor.go). Each call from Python starts in [Runtime.Dispatch], which runs it as a [Call].
//
// The GIL guards all of the package's state. Its API is internal to gotensor, and may change.
package typeobj
