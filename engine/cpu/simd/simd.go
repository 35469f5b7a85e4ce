// Package simd holds the CPU's innermost loops. Each is written in Go, and is replaced at start-up
// by generated AVX2 assembly where the processor has it. The noasm build tag keeps the Go. Products and most
// pointwise routines also have a body in AVX-512, which gives the same bits. Only [Paired] has no twin.
//
// It is not a promised package.
package simd

//go:generate go run -C gen . -out ../zz_routines_amd64.s -stubs ../zz_routines_amd64.go -pkg simd

// Float lists the floating compute types.
type Float interface{ float32 | float64 }

// Number lists the compute types.
type Number interface{ Float | int64 }

var (
	linear32, linear64, linearInt = portableLinear[float32](), portableLinear[float64](), portableLinear[int64]()
	math32, math64                = portableMath[float32](), portableMath[float64]()
)

// LinearOf returns the fastest Linear routines for T.
func LinearOf[T Number]() *Linear[T] {
	if routines, ok := any(&linear32).(*Linear[T]); ok {
		return routines
	}
	if routines, ok := any(&linear64).(*Linear[T]); ok {
		return routines
	}
	return any(&linearInt).(*Linear[T])
}

// MathOf returns the fastest Math routines for T.
func MathOf[T Float]() *Math[T] {
	if routines, ok := any(&math32).(*Math[T]); ok {
		return routines
	}
	return any(&math64).(*Math[T])
}

// features names the processor's extensions that the installed routines use.
var features = "none"

// Features returns the processor's extensions that are in use, as people name them.
func Features() string { return features }
