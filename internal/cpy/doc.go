// Package cpy holds the CPython calls and the error conversion that the binding shares.
//
// Everything here needs the GIL, which also guards the package's state, and runs on the goroutine
// that Python called. A function that returns an object lends it until the end of the [Call],
// so no caller counts references. A Python exception travels through Go as a panic.
package cpy
