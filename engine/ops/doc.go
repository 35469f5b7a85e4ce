// Package ops holds the tensor operators. They carry PyTorch's names, arguments and behaviour.
//
// Every operator takes the scope that will own its result, and panics with an [*engine.Error]
// that the scope returns. An optional argument is left out by passing its zero value, or nil.
// Where an operator takes a number in place of a tensor, pass [engine.Scope.Number].
//
// An operator Name may also have NameInPlace, which overwrites its first tensor, and NameOut, which
// stores its result in a given one. [Get] and [Set] are Python's subscripts. [AsMatrix] and
// [FromMatrix] exchange matrices with gonum.
//
// # Reading the source
//
// Start from an operator's entry in the folder schema. The FAMILY.ops files there become
// zz_operators.go, which has the exported functions. An entry whose value isn't one expression calls
// a hand-written nameImpl. An entry with no forms is private, and its function is nameOp.
//
// The hand-written functions lie in FAMILY.go and FAMILY_*.go, except that these families have more:
//
//	Family          Also in
//	activation      softmax.go
//	copy, take      triangle.go
//	index           subscript*.go, for Get and Set
//	linalg_*        linalg.go for what they share, and a linalg_*.go for each decomposition
//	logic, unary    arithmetic.go
//	loss            ctc.go
//	products        einsum.go
//	random          dropout.go
//	search          histogram.go
//	view            slice.go
//	window          pooling*.go
//
// The other files serve all families:
//
//	pointwise.go    the driver of every pointwise operator
//	destination.go  in-place and out= forms
//	checks.go       checks of arguments
//	dtypes.go       promotion, and the precision to calculate in
//	dims.go         lists of sizes and dimensions
//	shorthand.go    short forms of common calls
//	layout.go       the strides of results
//	runs.go         runs of equal elements
//	taps.go         weighted sums of slices, for resizing, pooling and sampling
//	resample.go     pooling, resizing and padding in one kernel, on a GPU
//	launch.go       tensors as a kernel's operands
//	fused.go        layers that a back end runs as one kernel
//	new_data.go     gradients that see an input's replaced data
//	transform*.go   how vmap, grad and jvp run an operator; zz_transforms.go describes each to them
//	host.go         work that Go does on the CPU's memory
//	gonum.go        AsMatrix and FromMatrix
//
// Below internal, package decompose factors matrices, spectral takes Fourier transforms, and detect
// has the kernels of object detection.
package ops

import "gotensor/engine"

//go:generate go run ../../internal/opgen ../..

// Tensor is the engine's tensor.
type Tensor = engine.Tensor

// Scope is the engine's scope.
type Scope = engine.Scope
