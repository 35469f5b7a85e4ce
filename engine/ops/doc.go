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
// The operators are generated from the .ops files in the folder schema. The hand-written
// Go here, in files named for the same families, holds what can't be said in one expression.
package ops

import "gotensor/engine"

//go:generate go run ../../internal/opgen ../..

// Tensor is the engine's tensor.
type Tensor = engine.Tensor

// Scope is the engine's scope.
type Scope = engine.Scope
