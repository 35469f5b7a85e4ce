package cuda

import (
	"runtime"
	"sync"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// Event marks a place in a stream. It belongs to the GPU on which it is first recorded, counts as
// having happened until then, and needs no closing.
type Event struct {
	timed, blocking bool

	mu      sync.Mutex
	backend *Backend
	handle  driver.Event
}

// NewEvent returns an event. Only timed ones measure time, and waiting for a blocking one sleeps
// rather than spins. It loads nothing.
func NewEvent(timed, blocking bool) *Event { return &Event{timed: timed, blocking: blocking} }

func (e *Event) recorded() (*Backend, driver.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.backend, e.handle
}

// keepAlive, deferred, stops the collector from destroying the handle while it is in use.
func (e *Event) keepAlive() { runtime.KeepAlive(e) }

// Backend returns the GPU that the event belongs to, or nil if it was never recorded.
func (e *Event) Backend() *Backend {
	b, _ := e.recorded()
	return b
}

// Record moves the event to the present end of a stream.
func (e *Event) Record(s Stream) {
	e.mu.Lock()
	defer e.mu.Unlock()
	b := s.backend
	if e.backend == nil {
		handle, err := b.gpu.NewEvent(e.timed, e.blocking)
		b.check(err)
		e.backend, e.handle = b, handle
		runtime.AddCleanup(e, b.gpu.DestroyEvent, handle)
	}
	if e.backend != b {
		panic(errs.New(errs.Runtime, "an event of cuda:%d can't be recorded in a stream of cuda:%d", e.backend.index, b.index))
	}
	b.check(b.gpu.Record(e.handle, s.raw()))
}

// Query reports whether the event has happened.
func (e *Event) Query() bool {
	b, handle := e.recorded()
	if b == nil {
		return true
	}
	defer e.keepAlive()
	done, err := b.gpu.EventDone(handle)
	b.check(err)
	return done
}

// Synchronize waits for the event, and raises what the GPU's kernels reported.
func (e *Event) Synchronize(c *device.Context) {
	if b, handle := e.recorded(); b != nil {
		defer e.keepAlive()
		b.await(c, func() error { return b.gpu.SynchronizeEvent(handle) })
	}
}

// Elapsed returns the milliseconds from e to end. Both are timed, on one GPU, and have happened.
func (e *Event) Elapsed(end *Event) float64 {
	defer e.keepAlive()
	defer end.keepAlive()
	b, first := e.recorded()
	other, last := end.recorded()
	switch {
	case !e.timed || !end.timed:
		panic(errs.New(errs.Value, "elapsed time needs two events that were created with timing enabled"))
	case b == nil || other == nil:
		panic(errs.New(errs.Value, "elapsed time needs two events that have been recorded"))
	case b != other:
		panic(errs.New(errs.Runtime, "elapsed time needs two events of one GPU, got cuda:%d and cuda:%d", b.index, other.index))
	case !e.Query() || !end.Query():
		panic(errs.New(errs.Runtime, "elapsed time needs two events that have happened: synchronize first"))
	}
	milliseconds, err := b.gpu.Elapsed(first, last)
	b.check(err)
	return float64(milliseconds)
}
