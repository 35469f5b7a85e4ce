package bind

import (
	"strings"
	"time"

	"gotensor/engine"
	"gotensor/engine/cuda"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(profilerEntries) }

// profilerEntries log one thread's spans of time. Python works out how those nest.
var profilerEntries = []entry{
	{
		forms: function, signature: "_profile_start(bool memory, bool gpu, Object stack) -> None",
		doc: "Starts this thread's log. The function stack, if given, returns a number for the Python stack.",
		run: startProfile,
	},
	{
		forms: function, signature: "_profile_stop(bool discard=False) -> Any",
		doc: "Ends this thread's log, and returns its spans unless they are to be discarded.",
		run: stopProfile,
	},
	{
		forms: function, signature: "_profile_pause(bool paused) -> None",
		doc: "Stops or resumes the logging of new spans in this thread.",
		run: func(c *call) {
			if p, ok := c.scope.Internal().Observer().(*profiler); ok {
				p.paused = c.bool(0)
			}
		},
	},
	{
		forms: function, signature: "_profile_open(str name) -> int",
		doc: "Begins a span with a label, and returns its number, or -1 if this thread has no log.",
		run: func(c *call) {
			if p, ok := c.scope.Internal().Observer().(*profiler); ok && !p.paused {
				c.returnInt(p.first + p.open(c.scope, span{name: strings.Clone(c.str(0)), kind: labelSpan}, nil))
			} else {
				c.returnInt(-1)
			}
		},
	},
	{
		forms: function, signature: "_profile_close(int number) -> None",
		doc: "Ends such a span, unless its log has ended.",
		run: func(c *call) {
			if p, ok := c.scope.Internal().Observer().(*profiler); ok && c.int(0) >= p.first && c.int(0) < p.first+len(p.spans) {
				p.End(c.scope, c.int(0)-p.first, nil)
			}
		},
	},
}

// The kinds of span, in the order of KINDS in python/gotensor/_profiling/events.py.
const (
	operatorSpan = iota
	nodeSpan
	labelSpan
)

type span struct {
	name        string
	kind, stack int
	// start and end count nanoseconds from the log's start. A span that an error cut short has no end.
	start, end int
	// shapes has one for each argument, and result is the first result's.
	shapes [][]int
	result []int
	// hostBytes and gpuBytes are the change in the memory in use.
	hostBytes, gpuBytes int
	// The events lie around the span in the current stream of a GPU.
	gpu                *cuda.Backend
	gpuStart, gpuEnd   *cuda.Event
	hasTensorsOnTheGPU bool
}

// gpuOrigin ties a GPU's clock to the log's.
type gpuOrigin struct {
	event *cuda.Event
	time  int
}

type profiler struct {
	began       time.Time
	spans       []span
	memory, gpu bool
	paused      bool
	origins     map[*cuda.Backend]gpuOrigin
	stack       *typeobj.HeldObject
	// first is Python's number for the first span. No two logs share a number.
	first int
}

var profileCount int

func startProfile(c *call) {
	w := threadWatchers[c.Thread()]
	if w.observer != nil {
		panic(errs.New(errs.Runtime, "this thread is already being profiled"))
	}
	const numbersPerLog = 1 << 40
	profileCount++
	p := &profiler{
		began: time.Now(), memory: c.bool(0), gpu: c.bool(1), origins: map[*cuda.Backend]gpuOrigin{}, first: profileCount * numbersPerLog,
	}
	if c.given(2) {
		p.stack = new(typeobj.Hold(c.object(2)))
	}
	w.observer = p
	c.setWatchers(w)
	engine.InternalCountWatchers(1)
}

func stopProfile(c *call) {
	w := threadWatchers[c.Thread()]
	p, ok := w.observer.(*profiler)
	if !ok {
		panic(errs.New(errs.Runtime, "this thread isn't being profiled: stop a profile in the thread that started it"))
	}
	if c.bool(0) {
		p.spans = nil
	}
	for i := range p.spans {
		if p.spans[i].kind == labelSpan {
			p.End(c.scope, i, nil)
		}
	}
	w.observer = nil
	c.setWatchers(w)
	if engine.InternalCountWatchers(-1); p.stack != nil {
		p.stack.Release()
	}
	var rows []*cpy.Object
	for _, s := range p.spans {
		if s.end > 0 {
			rows = append(rows, p.row(c, s))
		}
	}
	c.Return(c.Tuple(nil, rows...))
}

// row returns the fields of Span in python/gotensor/_profiling/events.py.
func (p *profiler) row(c *call, s span) *cpy.Object {
	gpu, gpuStart, gpuEnd := -1, 0, 0
	if s.gpuEnd != nil {
		origin := p.origins[s.gpu]
		s.gpuEnd.Synchronize(c.scope.Internal().Context())
		at := func(e *cuda.Event) int { return origin.time + int(origin.event.Elapsed(e)*float64(time.Millisecond)) }
		gpu, gpuStart, gpuEnd = s.gpu.Index(), at(s.gpuStart), at(s.gpuEnd)
	}
	shapes := make([]*cpy.Object, len(s.shapes))
	for i, shape := range s.shapes {
		shapes[i] = c.IntTuple(nil, shape)
	}
	numbers := []int{s.kind, s.start, s.end, s.stack, s.hostBytes, s.gpuBytes, gpu, gpuStart, gpuEnd}
	return c.Tuple(nil, c.Str(s.name), c.Tuple(nil, shapes...), c.IntTuple(nil, s.result), c.IntTuple(nil, numbers))
}

func (p *profiler) now() int { return max(int(time.Since(p.began)), 1) }

// Begin logs the start of an operator.
func (p *profiler) Begin(s *engine.Scope, name string, arguments []any) int {
	return p.open(s, span{name: "aten::" + name, kind: operatorSpan}, arguments)
}

// BeginNode logs the start of a backward step.
func (p *profiler) BeginNode(s *engine.Scope, name string, grads []*engine.Tensor) int {
	arguments := make([]any, len(grads))
	for i, grad := range grads {
		arguments[i] = grad
	}
	return p.open(s, span{name: name, kind: nodeSpan}, arguments)
}

func (p *profiler) open(s *engine.Scope, next span, arguments []any) int {
	if p.paused {
		return -1
	}
	index, hasTensors := int(s.CurrentGPU), false
	next.shapes, next.stack = make([][]int, len(arguments)), -1
	for i, argument := range arguments {
		if t, ok := argument.(*engine.Tensor); ok && t != nil {
			if next.shapes[i], hasTensors = t.Shape(), true; t.Device().IsCUDA() {
				index, next.hasTensorsOnTheGPU = int(t.Device().Index), true
			}
		}
	}
	if c := typeobj.CallOf(s); p.stack != nil {
		c.Briefly(func() { next.stack = c.IntOf(c.Flatten(c.Invoke(p.stack.Object()))) })
	}
	if p.gpu && cuda.Initialized() {
		next.gpu = cuda.Open(index)
		if _, known := p.origins[next.gpu]; !known {
			origin := mark(s, next.gpu)
			origin.Synchronize(s.Internal().Context())
			p.origins[next.gpu] = gpuOrigin{origin, p.now()}
		}
		// A factory's device shows only in its result.
		if next.hasTensorsOnTheGPU || !hasTensors && next.kind == operatorSpan {
			next.gpuStart = mark(s, next.gpu)
		}
	}
	next.hostBytes, next.gpuBytes = p.inUse(next.gpu)
	next.start = p.now()
	p.spans = append(p.spans, next)
	return len(p.spans) - 1
}

// End logs the end of a span.
func (p *profiler) End(s *engine.Scope, number int, results []*engine.Tensor) {
	if number < 0 || p.spans[number].end > 0 {
		return
	}
	done := &p.spans[number]
	if done.end = p.now(); len(results) > 0 && results[0] != nil {
		done.result = results[0].Shape()
		done.hasTensorsOnTheGPU = done.hasTensorsOnTheGPU || results[0].Device().IsCUDA()
	}
	host, gpu := p.inUse(done.gpu)
	done.hostBytes, done.gpuBytes = host-done.hostBytes, gpu-done.gpuBytes
	if done.gpuStart != nil && done.hasTensorsOnTheGPU {
		done.gpuEnd = mark(s, done.gpu)
	}
}

func (p *profiler) inUse(on *cuda.Backend) (host, gpu int) {
	if !p.memory {
		return 0, 0
	}
	if host = typeobj.HostBytesInUse(); on != nil {
		gpu = on.MemoryStats().Allocated
	}
	return host, gpu
}

func mark(s *engine.Scope, on *cuda.Backend) *cuda.Event {
	event := cuda.NewEvent(true, false)
	event.Record(on.CurrentStream(s.Internal().Context()))
	return event
}

// profiled runs an operator that the schema doesn't have, and logs it with the first argument.
func (c *call) profiled(name string, run func()) {
	observer := c.scope.Internal().Observer()
	if observer == nil {
		run()
		return
	}
	number := observer.Begin(c.scope, name, []any{c.tensor(0)})
	run()
	observer.End(c.scope, number, nil)
}
