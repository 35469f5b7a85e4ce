package cuda

import (
	"slices"
	"sync"
	"sync/atomic"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// recorder captures a GPU's graphs, one at a time, on a stream of its own.
type recorder struct {
	// busy is held during a capture. A wait for the whole device, from any thread, would ruin the
	// capture, so such a wait holds it for reading.
	busy    sync.RWMutex
	stream  atomic.Uintptr
	current *graph
}

// graph is a CUDA graph, with the scratch memory of its kernels.
type graph struct {
	executable driver.Graph
	scratch    reserve
	// home is the stream that was current at the capture, from whose cache the scratch comes.
	// Guests are the others that the graph has run on.
	home   Stream
	guests []Stream
}

// Capture records the kernels that work launches through c as a graph, and runs none.
func (b *Backend) Capture(c *device.Context, work func()) device.Captured {
	g, r := &graph{home: b.CurrentStream(c)}, &b.recorder
	stream := b.captureStream(c)
	c.WaitFor(r.busy.TryLock)
	defer r.busy.Unlock()
	b.check(b.gpu.BeginCapture(stream))

	var streams [device.MaxDevices]device.Stream
	outer := c.Streams
	if outer != nil {
		streams = *outer
	}
	streams[b.index] = device.Stream(stream)
	c.Streams, r.current = &streams, g
	ended := false
	defer func() {
		c.Streams, r.current = outer, nil
		if !ended {
			b.gpu.AbandonCapture(stream)
		}
		if g.executable == 0 {
			g.Free()
		}
	}()
	work()
	c.Long(func() {
		executable, err := b.gpu.EndCapture(stream)
		g.executable, ended = executable, true
		b.check(err)
	})
	return g
}

// captureStream returns the recorder's stream, with all that can't be created during a capture.
func (b *Backend) captureStream(c *device.Context) driver.Stream {
	r := &b.recorder
	if r.stream.Load() == 0 {
		c.Long(func() {
			c.WaitFor(r.busy.TryLock)
			defer r.busy.Unlock()
			if r.stream.Load() == 0 {
				stream, err := b.gpu.NewStream(0)
				b.check(err)
				r.stream.Store(uintptr(stream))
			}
		})
	}
	stream := driver.Stream(r.stream.Load())
	// The work has run before, so it multiplies no matrices unless cuBLAS has started.
	if b.blas.count() > 0 {
		b.blas.get(c, stream, b.newBLAS)
	}
	return stream
}

// capturing returns the graph that work on a stream goes into, or nil.
func (b *Backend) capturing(stream device.Stream) *graph {
	if stream == 0 || uintptr(stream) != b.recorder.stream.Load() {
		return nil
	}
	return b.recorder.current
}

// refuseCapture guards what a graph can't hold.
func (b *Backend) refuseCapture(stream device.Stream) {
	if b.capturing(stream) != nil {
		panic(errs.New(errs.Runtime,
			"a graph is being captured on cuda:%d, and can hold only kernels: no wait, transfer or other graph", b.index))
	}
}

// betweenCaptures runs calls that wait for the whole device.
func (b *Backend) betweenCaptures(c *device.Context, calls func() error) error {
	b.check(driver.Forked())
	c.WaitFor(b.recorder.busy.TryRLock)
	defer b.recorder.busy.RUnlock()
	return calls()
}

// Launch queues the graph on the current stream. The driver runs one launch of it at a time.
func (g *graph) Launch(c *device.Context) {
	b := g.home.backend
	s := b.CurrentStream(c)
	if s != g.home && !slices.Contains(g.guests, s) {
		// Earlier work at home may still be using what is now the scratch.
		s.WaitStream(g.home)
		g.guests = append(g.guests, s)
	}
	b.check(b.gpu.LaunchGraph(g.executable, s.raw()))
}

// Free gives the scratch back for work that is sure to come after the graph's launches.
func (g *graph) Free() {
	b := g.home.backend
	if g.executable != 0 {
		b.gpu.DestroyGraph(g.executable)
		g.executable = 0
	}
	b.memory.dissolve(&g.scratch, g.guests)
}
