package cpu

import (
	"sync"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// Hosted is Backend with an account of its own memory. It takes the place of a GPU's back end, or
// of the allocator of page-locked memory, after device.PutCUDAOnCPU.
type Hosted struct {
	backend

	mu          sync.Mutex
	inUse, peak int
}

var hostedGPUs [device.MaxDevices]Hosted

// HostedPinned gives the memory that counts as pinned.
var HostedPinned = new(Hosted)

// HostedGPU returns the one back end for a CUDA device's index.
func HostedGPU(index int) *Hosted {
	if index < 0 || index >= len(hostedGPUs) {
		panic(errs.New(errs.Runtime, "there is no device cuda:%d: the indices run from 0 to %d", index, len(hostedGPUs)-1))
	}
	return &hostedGPUs[index]
}

// Allocate returns host memory.
func (h *Hosted) Allocate(_ *device.Context, bytes int) device.Block {
	block := device.Block{Addr: memory.Allocate(bytes), Bytes: bytes, Owner: h}
	h.count(bytes)
	return block
}

// Free takes a block back.
func (h *Hosted) Free(b device.Block) {
	memory.Free(b.Addr, b.Bytes)
	h.count(-b.Bytes)
}

func (h *Hosted) count(bytes int) {
	h.mu.Lock()
	h.inUse += bytes
	h.peak = max(h.peak, h.inUse)
	h.mu.Unlock()
}

// Usage returns the bytes in live blocks, and the most that there have been since ResetPeak.
func (h *Hosted) Usage() (inUse, peak int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.inUse, h.peak
}

// ResetPeak lowers the peak to the present figure.
func (h *Hosted) ResetPeak() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.peak = h.inUse
}
