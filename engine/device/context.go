package device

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

// Resident, if not nil, is the Host for work that has no caller's Context, such as restoring a
// storage. It can interrupt the work, but lets no other thread in.
var Resident Host

// Exclusive, if not nil, is the Host during an [Exclusion]. It is like Resident, but runs none of the
// program's code to find out about an interruption.
var Exclusive Host

// Context is what a back end knows about its caller. One goroutine uses it at a time.
type Context struct {
	// Host is nil in a Go program.
	Host Host
	// Streams holds the current stream of each GPU. Nil means the default streams.
	Streams *[MaxDevices]Stream
	// StallsHost means that the host's other threads may be waiting for this work, which so can't wait for them.
	StallsHost bool

	away bool
	// spent is the work since the host last had a turn, in quarters of a nanosecond.
	spent int
	// ticket, if not 0, keeps the memory that WhenIdle is given from being freed.
	ticket  uint64
	spoiled error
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
	if c.ticket == 0 {
		c.ticket = running.begin()
	}
	c.Host.Leave()
	c.away = true
	defer func() {
		c.Host.Return()
		c.away = false
	}()
	work()
}

// Warn shows the user a warning, if there is a host. Its other threads may run meanwhile, as during Long.
func (c *Context) Warn(message string) {
	if c.Host == nil {
		return
	}
	if c.ticket == 0 {
		c.ticket = running.begin()
	}
	c.Host.Warn(message)
	c.Check()
}

// Exclusion is a time in which the host's other threads are kept out, even of long work.
type Exclusion struct {
	context *Context
	host    Host
}

// Alone begins an Exclusion.
func (c *Context) Alone() Exclusion {
	e := Exclusion{c, c.Host}
	if c.Host != nil {
		c.Host = Exclusive
	}
	return e
}

// End lets long work admit other threads again.
func (e Exclusion) End() { e.context.Host = e.host }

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
	c.Check()
}

const pollCost = 1 << 27

// Spend notes work that is about to start, and polls if much has gone before it. So no run of
// kernels keeps the host waiting, though each of them is short.
func (c *Context) Spend(cost int) {
	if c.spent >= pollCost {
		c.pause()
	}
	c.spent += cost
}

func (c *Context) pause() {
	c.Check()
	c.spent = 0
	c.Poll()
}

// Spoil notes that what the caller has checked no longer holds. Check and Spend then fail, until Rest.
func (c *Context) Spoil(err error) { c.spent, c.spoiled = pollCost, err }

// Check panics if the work has been spoiled. It follows Long, before any tensor is looked at again.
func (c *Context) Check() {
	if c.spoiled != nil {
		panic(c.spoiled)
	}
}

// Rest notes that the caller holds no address, and that the host has its turn: between two calls,
// or before a callback.
func (c *Context) Rest() {
	if c.spent = 0; c.ticket != 0 {
		c.endLongWork()
	}
}

func (c *Context) endLongWork() {
	ticket := c.ticket
	c.ticket, c.spoiled = 0, nil
	running.end(ticket)
}
