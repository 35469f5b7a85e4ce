package typeobj

import (
	"strings"
	"unsafe"

	"gotensor/engine"
	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/internal/cpy"
)

// Call is a call from Python, with the scope that it runs in. Calls are reused.
type Call struct {
	cpy.Call
	Scope engine.Scope
	// Scratch is where the binding keeps its own reusable state for the call.
	Scratch any
	// heir is the most derived subclass of Tensor among the arguments, if any, that new results are made of.
	heir  *cpy.Object
	watch watch
	// awayThread is the thread on which the call last let go of the GIL.
	awayThread *cpy.Thread
}

type entry struct {
	name string
	run  func(*Call)
}

var (
	entries   []entry
	allCalls  []*Call
	idleCalls []*Call
	recycler  engine.InternalRecycler
	// calls counts those that have begun, on any thread.
	calls uint64
)

// Register numbers a function for C to call. Its failures are reported under name.
// If it sets no result, it returns None.
func Register(name string, run func(*Call)) int {
	if strings.HasPrefix(name, "_") {
		// The engine's own name for the step says more than a private or a special method's.
		name = ""
	}
	entries = append(entries, entry{name, run})
	return len(entries) - 1
}

// Runtime is what C calls into.
type Runtime struct{}

// Dispatch runs a call in a scope of its own, and turns any panic into a Python exception.
func (Runtime) Dispatch(frame *cpy.Frame) {
	var c *Call
	if last := len(idleCalls) - 1; last >= 0 {
		c, idleCalls = idleCalls[last], idleCalls[:last]
	} else {
		c = new(Call)
		allCalls = append(allCalls, c)
		c.Scope.Internal().Context().Host = (*host)(c)
		c.Scope.Internal().UseRecycler(&recycler)
	}
	e, finished := &entries[c.Begin(frame)], false
	defer func() {
		if !finished {
			c.fail(recover())
		}
	}()
	calls++
	cpy.ReleaseDead()
	c.loadSettings()
	c.Scope.Enter(e.name)
	e.run(c)
	c.Scope.Internal().Context().Check()
	if !c.HasResult() {
		c.Return(cpy.NoneObject)
	}
	c.finish()
	finished = true
}

func (c *Call) fail(problem any) {
	defer cpy.Survive()
	if err := c.Scope.Internal().Blame(problem); err != nil {
		problem = err
	}
	if failure, ok := problem.(*engine.Error); ok {
		problem = c.Scope.Internal().WithNames(failure, c.namedArguments())
	}
	c.Raise(cpy.AsError(problem))
	c.finish()
}

// namedArguments returns the named tensors that the call was given, alone or in lists and tuples.
func (c *Call) namedArguments() (tensors []*engine.Tensor) {
	// The keywords' values follow the positional ones. Their names may be what the call failed on.
	for i := range c.Positional() + c.Keywords() {
		c.eachTensorIn(c.Arg(i), func(t *engine.Tensor) {
			if t.Name() != "" {
				tensors = append(tensors, t)
			}
		})
	}
	return tensors
}

func (c *Call) eachTensorIn(argument cpy.Value, visit func(*engine.Tensor)) {
	note := func(v cpy.Value) {
		if v.Tag == cpy.Tensor {
			visit(slots[v.Instance().Handle].tensor)
		}
	}
	note(argument)
	for k := 0; argument.IsSequence() && k < argument.Len(); k++ {
		note(c.Item(argument, k))
	}
}

func (c *Call) finish() {
	c.heir = nil
	c.watch.forgetListed()
	if c.Scope.Close(); c.Scope.Internal().Recorder() != nil {
		c.Scope.Internal().SetRecorder(nil)
	}
	c.End()
	idleCalls = append(idleCalls, c)
}

func (c *Call) loadSettings() {
	// Setting the fields one by one is quicker than copying a struct that was just put together.
	thread, s := c.Thread(), &c.Scope.Settings
	s.NoGrad, s.DefaultDType, s.CurrentGPU = thread.NoGrad || thread.Inference, defaultType.dtype, thread.CurrentGPU
	s.Inference = thread.Inference
	internal := c.Scope.Internal()
	internal.SetWholeNodes(thread.WholeNodes)
	if s.DefaultDevice = defaultType.device(); thread.DefaultDevice != 0 {
		s.DefaultDevice = decodeDevice(thread.DefaultDevice)
	}
	if thread.Tracer != 0 {
		internal.SetRecorder(slots[thread.Tracer].other.(engine.InternalRecorder))
	} else if thread.Recompute {
		internal.SetRecorder(internal.NewRememberer())
	}
	internal.Context().Streams = (*[device.MaxDevices]device.Stream)(unsafe.Pointer(&thread.Streams))
}

// CallOf returns the call that a scope belongs to.
func CallOf(s *engine.Scope) *Call { return (*Call)(s.Internal().Context().Host.(*host)) }

// Callback calls Python from within the engine, in the grad mode and the trace that the scope has by now.
func (c *Call) Callback(callable *cpy.Object, args ...*cpy.Object) *cpy.Object {
	c.Scope.Internal().Context().Rest()
	c.watch.forgetListed()
	thread := c.Thread()
	defer func(noGrad bool, tracer int32) { thread.NoGrad, thread.Tracer = noGrad, tracer }(thread.NoGrad, thread.Tracer)
	if thread.NoGrad, thread.Tracer = c.Scope.NoGrad, 0; c.Scope.IsTracing() {
		thread.Tracer = newHandle(slot{other: c.Scope.Internal().Recorder()})
		defer freeHandle(thread.Tracer)
	}
	return c.Invoke(callable, args...)
}

// FreeSpareTensors frees the dead tensors that are kept for reuse, which memory figures would count.
func FreeSpareTensors() { recycler.Empty() }

// HostBytesInUse returns the bytes that live CPU tensors take.
func HostBytesInUse() int {
	FreeSpareTensors()
	return cpu.BytesInUse()
}
