package cuda

import (
	"maps"
	"slices"
	"sync"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// Stream is a queue of work on one GPU. Streams can be compared, and need no closing.
type Stream struct {
	backend  *Backend
	handle   device.Stream
	priority int
}

// streamsPerPriority bounds the streams that are created; further requests reuse them in turn.
// None is ever destroyed, so no cached memory or cuBLAS handle outlives its stream.
const streamsPerPriority = 32

type streamPool struct {
	mu      sync.Mutex
	streams map[int][]Stream
	issued  map[int]int
	handles map[device.Stream]Stream
}

// DefaultStream returns the stream that is current until another is chosen.
func (b *Backend) DefaultStream() Stream { return Stream{backend: b} }

// CurrentStream returns the stream that a context's work on this GPU goes to.
func (b *Backend) CurrentStream(c *device.Context) Stream { return b.Stream(c.Stream(b.index)) }

// Stream returns the stream with a handle, which NewStream must have given out on this GPU.
func (b *Backend) Stream(handle device.Stream) Stream {
	if handle == 0 {
		return b.DefaultStream()
	}
	b.refuseCapture(handle)
	b.streams.mu.Lock()
	defer b.streams.mu.Unlock()
	s, ok := b.streams.handles[handle]
	if !ok {
		panic(errs.New(errs.Value, "%#x is not a stream of cuda:%d", uintptr(handle), b.index))
	}
	return s
}

// NewStream returns a stream that doesn't wait for the default one. A lower priority is more
// urgent; one outside the GPU's range is moved to the nearest end of it.
func (b *Backend) NewStream(priority int) Stream {
	least, most, err := b.gpu.Priorities()
	b.check(err)
	priority = min(max(priority, most), least)

	p := &b.streams
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.streams == nil {
		p.streams, p.issued, p.handles = map[int][]Stream{}, map[int]int{}, map[device.Stream]Stream{}
	}
	turn := p.issued[priority] % streamsPerPriority
	if turn == len(p.streams[priority]) {
		handle, err := b.gpu.NewStream(priority)
		b.check(err)
		s := Stream{b, device.Stream(handle), priority}
		p.streams[priority], p.handles[s.handle] = append(p.streams[priority], s), s
	}
	p.issued[priority]++
	return p.streams[priority][turn]
}

// Drain waits for all work that the back end has queued, so that memory which it may use can go
// back to a foreign owner. It waits stream by stream: a wait for the whole device would fail during
// a capture, and ruin that. It never panics: a fault is left for the next wait to raise.
func (b *Backend) Drain() {
	if !b.gpu.Started() {
		return
	}
	b.streams.mu.Lock()
	streams := slices.AppendSeq([]Stream{b.DefaultStream()}, maps.Values(b.streams.handles))
	b.streams.mu.Unlock()
	for _, s := range streams {
		_ = b.gpu.SynchronizeStream(s.raw())
	}
}

// Backend returns the GPU that the stream belongs to.
func (s Stream) Backend() *Backend { return s.backend }

// Handle returns the CUstream, which is what a device.Context holds.
func (s Stream) Handle() device.Stream { return s.handle }

// Priority returns the stream's priority.
func (s Stream) Priority() int { return s.priority }

// raw returns the stream for a call of the driver, which must come after any launches that wait in a batch.
func (s Stream) raw() driver.Stream {
	s.backend.batch.flush(s.backend)
	return driver.Stream(s.handle)
}

// Query reports whether all work in the stream is complete.
func (s Stream) Query() bool {
	done, err := s.backend.gpu.StreamDone(s.raw())
	s.backend.check(err)
	return done
}

// Synchronize waits for all work in the stream, and raises what the GPU's kernels reported.
func (s Stream) Synchronize(c *device.Context) {
	reportWait(c)
	s.backend.await(c, func() error { return s.backend.gpu.SynchronizeStream(s.raw()) })
}

// WaitStream holds later work back until what is now in another stream, of any GPU, is complete.
func (s Stream) WaitStream(other Stream) {
	event, err := other.backend.gpu.Mark(other.raw())
	other.backend.check(err)
	defer other.backend.gpu.DestroyEvent(event)
	s.backend.check(s.backend.gpu.Wait(s.raw(), event))
}

// WaitEvent holds later work back until an event, of any GPU, has happened.
func (s Stream) WaitEvent(e *Event) {
	if b, handle := e.recorded(); b != nil {
		defer e.keepAlive()
		s.backend.check(s.backend.gpu.Wait(s.raw(), handle))
	}
}
