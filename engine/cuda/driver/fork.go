package driver

import (
	"errors"
	"sync/atomic"
)

var (
	isAbandoned atomic.Bool
	errForked   = errors.New("CUDA can't be used in a forked process once its parent has started the driver, " +
		"as even cuda.is_available() does: use the 'spawn' start method")
)

// Abandon makes every later call on a Device fail without reaching the driver, which doesn't survive a fork.
func Abandon() { isAbandoned.Store(true) }

// Forked returns the error that those calls fail with, or nil before Abandon.
func Forked() error {
	if isAbandoned.Load() {
		return errForked
	}
	return nil
}
