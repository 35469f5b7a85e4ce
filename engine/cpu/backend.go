// Package cpu is the back end that runs kernels on the host.
//
// A kernel is written for the three compute types only. It works on grids, small two-dimensional
// pieces of its operands, which move converts and straightens into buffers where they need it.
// No result depends on the number of threads.
//
// Each family of kernels in [device.Backend] has a file, which plans a job and hands it to package
// pool. Read grid.go and tiling.go first, then map.go; kernels that work along a dimension also use
// lanes.go. The pointwise loops are generated into zz_loops.go, call the functions in math*.go, and
// give way to the vector routines that vector_loops.go lists.
//
// Below this package, simd has the innermost loops, gemm the matrix product, conv the direct
// convolution, memory the allocator and pool the threads.
//
// It is not a promised package.
package cpu

import (
	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
)

// Backend runs kernels on the host.
var Backend device.Backend = backend{}

type backend struct{}

// Threads returns how many threads a kernel may use. It starts as OMP_NUM_THREADS, or else as the
// number of processors.
func Threads() int { return pool.Threads() }

// SetThreads sets Threads. It panics unless n is positive.
func SetThreads(n int) { pool.SetThreads(n) }

// BytesInUse returns the size of all live allocations.
func BytesInUse() int { return memory.InUse() }

func (b backend) Allocate(_ *device.Context, bytes int) device.Block {
	return device.Block{Addr: memory.Allocate(bytes), Bytes: bytes, Owner: b}
}

func (backend) Free(b device.Block) { memory.Free(b.Addr, b.Bytes) }

func (backend) Synchronize(*device.Context) {}

func (backend) Transfer(c *device.Context, t device.Transfer) {
	copyBytes(c, t.To.Addr+uintptr(t.ToOffset), t.From.Addr+uintptr(t.FromOffset), t.Bytes)
}

// scratch is memory for the length of a kernel.
type scratch struct {
	addr  uintptr
	bytes int
}

func newScratch(bytes int) scratch { return scratch{memory.AllocateScratch(bytes), bytes} }

func (s scratch) free() { memory.FreeScratch(s.addr, s.bytes) }

// part returns the address of one of count equal parts.
func (s scratch) part(index, count int) uintptr { return s.addr + uintptr(s.bytes/count*index) }
