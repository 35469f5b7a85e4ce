// Package engine is a tensor library with automatic differentiation, on the CPU and on CUDA.
// It needs neither Python nor cgo. The operators are in package ops.
//
// # Scopes
//
// Tensor memory lies outside the Go heap, where the garbage collector can't see it. So all work
// happens in a [Scope], which owns the tensors made in it and releases them when it ends.
// [Tensor.Retain] keeps one for longer.
//
// # Errors
//
// Misuse, such as shapes that don't fit or a tensor that is nil or has been released, panics with
// an [*Error], which [Run] and [Scope.Try] return. So code in a scope checks one error, at its end.
// The accessors that only read a field, such as [Tensor.Shape], need a tensor that is not nil.
//
// # Values
//
// [FromSlice] and [ToSlice] copy Go's numbers in and out, and [Scope.FromPointer] shares memory.
// [Scope.Convert] changes the dtype or the device. [Scope.DebugString] prints.
//
// # Gradients
//
// Operators on a tensor with [Tensor.SetRequiresGrad] record a graph, which [Scope.Backward] and
// [Scope.Gradients] walk. [Node] says how to write a differentiable function.
//
// # Memory and speed
//
// [Scope.Append] and [Scope.Reserve] grow a tensor in place, and [Scope.Reinitialize] reuses one.
// [Scope.Lazy] puts off allocating. Under [Scope.Recompute], [Scope.Drop] trades memory for time.
// [Scope.Trace] records a function as a [Graph], which runs with its kernels fused.
//
// # Compatibility
//
// The exported names are promised to keep working, except those whose comment says that they are
// internal: they serve package ops and the Python binding, and may change.
package engine

import (
	"gotensor/engine/errs"
)

// Error is a failure, with the operator that met it and its cause.
type Error = errs.Error
