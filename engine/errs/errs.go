// Package errs defines the typed errors that the engine panics with and that a scope recovers.
//
// It is not a promised package: use the aliases in package engine.
package errs

import "fmt"

// Kind classifies an error. Each kind maps to one Python exception class.
type Kind uint8

// The kinds of error.
const (
	Runtime        Kind = iota // arguments that don't fit each other, or a state that forbids the call
	Type                       // an argument of the wrong type
	Value                      // an argument of the right type and a bad value
	Index                      // an index or a dimension out of range
	Overflow                   // a number too large to represent
	NotImplemented             // valid, but not supported
	OutOfMemory                // device memory ran out
	Internal                   // a bug in gotensor
	LinAlg                     // a matrix that is singular, or otherwise unfit for a decomposition
)

// Error is a failure with its cause and, once a scope has recovered it, its operator.
type Error struct {
	Kind    Kind
	Op      string
	Message string
	// Code is empty unless something acts on this very failure.
	Code Code
}

func (e *Error) Error() string {
	if e.Op == "" {
		return e.Message
	}
	return e.Op + ": " + e.Message
}

// New formats an error. Raise it with panic.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}
