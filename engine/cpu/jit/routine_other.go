//go:build !amd64 || noasm

package jit

// IsAvailable reports whether the CPU can run routines.
func IsAvailable() bool { return false }

func install([]byte, int) Routine { return 0 }

// Run is never called, since no routine is made.
func (Routine) Run(*Frame) {}
