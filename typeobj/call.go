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
	// oldClass is the class of the call's new results, once it has read an old program's Variable.
	oldClass *cpy.Object
	watch    watch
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
	queue     engine.InternalQueue
	// calls counts the calls that have ended, on any thread.
	calls uint64
)

// Register adds a function to the table that Dispatch uses, and returns the number by which C calls it.
// Its failures are reported under name. If it sets no result, it returns None.
func Register(name string, run func(*Call)) int {
	if strings.HasPrefix(name, "_") {
		// For a private or a special method, the operator's name ("add") says more than the method's.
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
		c.Scope.Internal().UseQueue(&queue)
	}
	e, finished := &entries[c.Begin(frame)], false
	defer func() {
		if !finished {
			c.fail(recover())
		}
	}()
	cpy.ReleaseDead()
	c.loadSettings()
	c.Scope.Enter(e.name)
	e.run(c)
	c.Scope.Internal().Context().Check()
	if c.Scope.Internal().AwaitsPacking() {
		c.packSaved()
	}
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
	// The keywords' values follow the positional ones. Don't decode their names: a bad one may be why
	// the call failed.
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
	c.oldClass = nil
	c.watch.forgetListed()
	if queue.HasSteps() {
		c.Thread().HasDeferred = true
	}
	if c.Scope.Close(); c.Scope.Internal().Recorder() != nil {
		c.Scope.Internal().SetRecorder(nil)
	}
	c.End()
	idleCalls = append(idleCalls, c)
	calls++
}

func (c *Call) loadSettings() {
	// Setting the fields one by one is quicker than copying a struct that was just put together.
	thread, s := c.Thread(), &c.Scope.Settings
	s.NoGrad, s.DefaultDType, s.CurrentGPU = thread.NoGrad || thread.Inference, defaultType.dtype, thread.CurrentGPU
	s.Inference = thread.Inference
	internal := c.Scope.Internal()
	internal.SetWholeNodes(thread.WholeNodes)
	internal.SetDeferring(thread.Defers)
	internal.SetPacking(engine.InternalPacking(thread.Packing))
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

// Callback calls Python from within the engine, as for a hook. The Python code runs in the scope's
// present grad mode, defers kernels if the scope does, and is inside its trace if it has one.
func (c *Call) Callback(callable *cpy.Object, args ...*cpy.Object) *cpy.Object {
	c.Scope.Internal().Context().Rest()
	c.watch.forgetListed()
	thread := c.Thread()
	noGrad, tracer, defers := thread.NoGrad, thread.Tracer, thread.Defers
	defer func() { thread.NoGrad, thread.Tracer, thread.Defers = noGrad, tracer, defers }()
	thread.Defers = c.Scope.Internal().IsDeferring()
	if thread.NoGrad, thread.Tracer = c.Scope.NoGrad, 0; c.Scope.IsTracing() {
		thread.Tracer = newHandle(slot{other: c.Scope.Internal().Recorder()})
		defer freeHandle(thread.Tracer)
	}
	return c.Invoke(callable, args...)
}

// FreeSpareTensors empties the free lists of tensors with memory, which memory figures would count as
// in use.
func FreeSpareTensors() { recycler.Empty() }

// HostBytesInUse returns the bytes that live CPU tensors take.
func HostBytesInUse() int {
	FreeSpareTensors()
	return cpu.BytesInUse()
}
