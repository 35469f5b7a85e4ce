package cuda

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// fault is Fault of kernels/prelude.cu.
type fault struct {
	claimed, kind    atomic.Uint64
	index, dim, size int64
}

const (
	badIndex = iota + 1
	divisionByZero
	// falseClaim has the number of its message as the index. See kernels/claims.cu.
	falseClaim
)

// faultRecord is where a device's kernels report bad data. It lies in host memory that they can
// write, so that looking at it costs neither a copy nor a wait.
type faultRecord struct {
	mu   sync.Mutex
	host *fault
	// addr is set before the first module is loaded.
	addr     uintptr
	messages []string
}

// numberOf returns the number by which a kernel reports a message.
func (r *faultRecord) numberOf(message string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.messages, message) {
		r.messages = append(r.messages, message)
	}
	return slices.Index(r.messages, message)
}

func (r *faultRecord) open(gpu *driver.Device) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.host != nil {
		return nil
	}
	host, err := gpu.AllocatePinned(int(unsafe.Sizeof(fault{})))
	if err != nil {
		return err
	}
	clear(device.Slice[fault](host, 1))
	if r.addr, err = gpu.MapPinned(host); err == nil {
		r.host = (*fault)(device.Pointer(host))
	}
	return err
}

// raise panics with the first fault since the last call, if there is one.
func (r *faultRecord) raise(index int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.host == nil {
		return
	}
	const when = "in an earlier kernel on cuda:%d, whose result is incomplete"
	var err *errs.Error
	switch f := r.host; f.kind.Load() {
	case badIndex:
		err = errs.New(errs.Index, "index %d is out of range for dimension %d of size %d, "+when, f.index, f.dim, f.size, index)
	case divisionByZero:
		err = errs.New(errs.Runtime, "ZeroDivisionError: an integer was divided by zero "+when, index)
	case falseClaim:
		err = errs.New(errs.Runtime, "%s, which didn't hold "+when, r.messages[f.index], index)
	default:
		return
	}
	r.host.kind.Store(0)
	r.host.claimed.Store(0)
	panic(err)
}
