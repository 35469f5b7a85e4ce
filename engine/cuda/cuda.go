// Package cuda is the back end for NVIDIA GPUs. It loads nothing until first use.
//
// It is not a promised package.
package cuda

import (
	"errors"

	"gotensor/engine/device"
)

// Backend runs kernels on one GPU.
type Backend struct{ device.Backend }

// Unavailable returns nil if a GPU can be used, and otherwise what is missing and how to get it.
func Unavailable() error { return errors.New("the CUDA back end is not built") }

// Count returns the number of GPUs that can be used.
func Count() int { return 0 }

// Open returns the back end of a GPU. It panics if there is no such GPU.
func Open(index int) *Backend { panic(Unavailable()) }
