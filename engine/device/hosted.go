package device

import "sync/atomic"

var cudaOnCPU atomic.Bool

// PutCUDAOnCPU makes the host hold and compute the tensors of every CUDA device, for the rest of
// the process. No GPU may have been opened.
func PutCUDAOnCPU() { cudaOnCPU.Store(true) }

// CUDAOnCPU reports whether PutCUDAOnCPU has been called.
func CUDAOnCPU() bool { return cudaOnCPU.Load() }

// OnHost reports whether the host can read d's memory, and runs its kernels. Use IsCPU for the
// rules that a program sees, such as which tensors may be mixed.
func (d Device) OnHost() bool { return d.IsCPU() || d.IsCUDA() && CUDAOnCPU() }
