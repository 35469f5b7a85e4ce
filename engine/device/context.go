package device

import "sync"

// Stream is a queue of GPU work. Zero is the device's default stream.
type Stream uintptr

// Host is the program that embeds the engine, such as CPython with its lock and its signals.
// Its methods are called only from the goroutine that owns the Context, with no lock held.
type Host interface {
	// Leave lets the host's other threads run, until Return.
	Leave()
	Return()
	// Interruption returns the error that should stop the work, if any. It is called after Leave.
	Interruption() error
	// Warn shows the user a warning.
	Warn(message string)
}

// Context is what a back end knows about its caller. One goroutine uses it at a time.
type Context struct {
	// Host is nil in a Go program.
	Host Host
	// Streams holds the current stream of each GPU. Nil means the default streams.
	Streams *[MaxDevices]Stream

	away bool
}

// Stream returns the current stream of a GPU.
func (c *Context) Stream(index int) Stream {
	if c.Streams == nil {
		return 0
	}
	return c.Streams[index]
}

// Long runs work that takes long enough (some 100 µs) for the host's other threads to be let in.
// The work may read its arguments and their memory, but no tensor. Calls may nest.
func (c *Context) Long(work func()) {
	if c.Host == nil || c.away {
		work()
		return
	}
	running.begin()
	c.away = true
	c.Host.Leave()
	defer func() {
		c.Host.Return()
		c.away = false
		running.end()
	}()
	work()
}

// Interruption returns the error that should stop the work inside Long, such as Ctrl-C.
// It is slow: ask some ten times a second, stop, and panic with the error.
func (c *Context) Interruption() error {
	if !c.away {
		return nil
	}
	return c.Host.Interruption()
}

// Poll gives the host a turn in the middle of much small work, and panics if that should stop.
func (c *Context) Poll() {
	c.Long(func() {
		if err := c.Interruption(); err != nil {
			panic(err)
		}
	})
}

// running counts the calls inside Long, and holds what can't be freed while they last.
var running longWork

type longWork struct {
	mu      sync.Mutex
	count   int
	waiting []func()
}

func (w *longWork) begin() {
	w.mu.Lock()
	w.count++
	w.mu.Unlock()
}

func (w *longWork) end() {
	var due []func()
	w.mu.Lock()
	if w.count--; w.count == 0 {
		due, w.waiting = w.waiting, nil
	}
	w.mu.Unlock()
	for _, release := range due {
		release()
	}
}

// WhenIdle calls release once no kernel is running inside Long. It frees memory that was taken
// away from a live tensor, which another thread's kernel may still be reading.
func WhenIdle(release func()) {
	running.begin()
	running.mu.Lock()
	running.waiting = append(running.waiting, release)
	running.mu.Unlock()
	running.end()
}
