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
// The exported names are promised to keep working, and api.txt lists them. The exceptions begin with
// Internal, as in s.Internal().Copy: they serve package ops and the Python binding, and may change.
//
// # Reading the source
//
// A file's prefix names its job. Each group below uses only the groups above it, with three exceptions.
// A differentiable function in tensor_* makes a node and launches kernels. A tensor's allocation and
// release go through memory_*. And any code that meets a recorder, the queue, a wrapper or a dropped tensor
// handles it there.
//
//	scope.go              scopes, settings, and the frame of an operator's call
//	internal.go           the Internal types, whose methods are in the files below
//	scope_recorder.go     the interfaces by which all other jobs know a recorder or a tracer
//
//	tensor.go             the Tensor type and its accessors
//	tensor_*              making, viewing, copying and reading tensors; complex and sparse ones
//
//	autograd_node.go      the graph of gradients
//	autograd_backward.go  Backward and Gradients; autograd_pass.go walks the graph for them
//	autograd_*            saved tensors, hooks, in-place writes, views' gradients, inference mode
//
//	kernel_pointwise.go   Map, which runs a pointwise kernel
//	kernel_launch.go      Launch and WithValues, which run all others
//	kernel_*              operands, overlap, reductions, gather and scatter, random numbers
//
//	memory_refcount.go    reference counts of tensors and nodes
//	memory_*              free lists, the cache of shapes, and growing, lazy and foreign memory
//
//	transform_level.go    the levels of vmap, grad and jvp; package ops has their rules
//	transform_*           wrappers, which stand for tensors of the level below, and writes to them
//
//	record.go             what the two recorders share: kernel launches, kept as a program
//	record_replay.go      one run of such a program
//
//	recompute.go          the recorder that remembers how each tensor was made
//	recompute_*           dropping a tensor's memory, and planning how to compute it again
//
//	deferred.go           the queue of kernels that wait to be fused, for Python's compile
//	deferred_*            putting off pointwise kernels, running the queue, and listing what ran
//
//	trace.go              the recorder that turns a function into a Graph
//	trace_graph.go        the Graph; trace_guards.go checks its arguments, and trace_run.go runs it
//	trace_*               side effects, indexing by a tensor, and the graphs of gradients
//
// # Terms
//
// The comments use PyTorch's terms (storage, stride, view, base, leaf, version counter), and these:
//
//	history      a tensor's link into the autograd graph: its grad_fn
//	accumulator  a leaf's node, which adds to its Grad: PyTorch's AccumulateGrad
//	alias        a tensor that shares another's memory; unlike a view, it need not be linked to a base
//	dense        covering one range of memory with no gap or overlap, in any order of dimensions;
//	             beside sparse tensors, it means strided
//	number       a 0-dim tensor that stands for a plain number: see [Scope.Number]
//	pending      a conjugation or negation that a view's flag calls for, but its memory lacks
//	absent       a storage that has a size but no memory: it is lazy, dropped, or being traced; or one
//	             that must not be used until deferred kernels have run
//	uncounted    a pointer that adds nothing to a reference count, and so keeps nothing alive
//	host         the CPU, as opposed to a GPU
//	embedder     the program that the engine runs in, such as Python; [device.Host] is its interface
//	peer         the embedder's object for a tensor or a node
//	level        one running transform, such as vmap
//	wrapper      a tensor of a level, whose storage holds a tensor of the level below in place of memory
//	promote      to turn a tensor into a wrapper, because one is written into it
//	recorder     what turns kernel launches into a program, for [Scope.Trace] or [Scope.Recompute]
//	step         one launch in such a program
//	buffer       what stands for a storage in such a program
package engine

import (
	"gotensor/engine/errs"
)

// Error is a failure, with the operator that met it and its cause.
type Error = errs.Error
