// Package engine is a tensor library with automatic differentiation, on the CPU and on CUDA.
// It needs neither Python nor cgo. The operators are in package ops.
//
// # Scopes
//
// Tensor memory lies outside the Go heap, where the garbage collector can't see it. So all work
// happens in a [Scope], which owns the tensors made in it and releases them when it ends.
// [Tensor.Retain] keeps one for longer. Misuse panics with an [*Error], which [Run] and
// [Scope.Try] return.
//
// # Compatibility
//
// The exported names are promised to keep working, except those whose comment says that they are
// internal: they serve package ops and the Python binding, and may change.
package engine

import (
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// Error is a failure, with the operator that met it and its cause.
type Error = errs.Error

// Device says where a tensor lives. The zero Device stands for "not given".
type Device = device.Device

// CPU returns the host device.
func CPU() Device { return device.CPU }

// CUDA returns the GPU with the given index.
func CUDA(index int) Device { return device.Indexed(device.KindCUDA, index) }
