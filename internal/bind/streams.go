package bind

import (
	"gotensor/engine/cuda"
	"gotensor/engine/device"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(afterDeferred(streamEntries)) }

// streamEntries serve the classes Stream and Event. A stream is named by its GPU and its handle.
var streamEntries = []entry{
	{
		forms: function, signature: "_stream_new(Device? device, int priority) -> int",
		doc: "The handle of a new stream.",
		run: func(c *call) { c.returnInt(int(c.gpu().NewStream(c.int(1)).Handle())) },
	},
	{
		forms: function, signature: "_stream_current(Device? device) -> int",
		doc: "The handle of this thread's current stream.",
		run: func(c *call) { c.returnInt(int(c.gpu().CurrentStream(c.scope.Internal().Context()).Handle())) },
	},
	{
		forms: function, signature: "_stream_select(Device device, int stream) -> None",
		doc: "Makes a stream this thread's current one on its GPU.",
		run: func(c *call) { c.Thread().Streams[c.gpu().Index()] = uintptr(c.stream().Handle()) },
	},
	{
		forms: function, signature: "_stream_priority(Device device, int stream) -> int",
		doc: "A stream's priority.",
		run: func(c *call) { c.returnInt(c.stream().Priority()) },
	},
	{
		forms: function, signature: "_stream_query(Device device, int stream) -> bool",
		doc: "Whether all work in a stream is complete.",
		run: func(c *call) { c.returnBool(c.stream().Query()) },
	},
	{
		forms: function, signature: "_stream_synchronize(Device device, int stream) -> None",
		doc: "Waits for all work in a stream.",
		run: func(c *call) { c.stream().Synchronize(c.scope.Internal().Context()) },
	},
	{
		forms: function, signature: "_stream_wait(Device device, int stream, Object event) -> None",
		doc: "Holds a stream's later work back until an event has happened.",
		run: func(c *call) { c.stream().WaitEvent(c.event(2)) },
	},
	{
		forms: function, signature: "_stream_record(Device device, int stream, Object event) -> None",
		doc: "Moves an event to the present end of a stream.",
		run: func(c *call) { c.event(2).Record(c.stream()) },
	},
	{
		forms: function, signature: "_stream_uses(Device device, int stream, Tensor tensor) -> None",
		doc: "Keeps a tensor's memory from being reused before a stream's work is complete.",
		run: func(c *call) {
			st := c.tensor(2).Internal().Storage()
			st.Settle()
			cuda.RecordStream(st, c.stream())
		},
	},
	{
		forms: function, signature: "_event_new(bool timed, bool blocking) -> Any",
		doc: "A new event.",
		run: func(c *call) { c.Return(c.OpaqueObject(cuda.NewEvent(c.bool(0), c.bool(1)))) },
	},
	{
		forms: function, signature: "_event_query(Object event) -> bool",
		doc: "Whether an event has happened.",
		run: func(c *call) { c.returnBool(c.event(0).Query()) },
	},
	{
		forms: function, signature: "_event_synchronize(Object event) -> None",
		doc: "Waits for an event.",
		run: func(c *call) { c.event(0).Synchronize(c.scope.Internal().Context()) },
	},
	{
		forms: function, signature: "_event_elapsed(Object start, Object end) -> float",
		doc: "The milliseconds between two events.",
		run: func(c *call) { c.ReturnNumber(cpy.FloatValue(c.event(0).Elapsed(c.event(1)))) },
	},
}

func (c *call) stream() cuda.Stream     { return c.gpu().Stream(device.Stream(c.int(1))) }
func (c *call) event(i int) *cuda.Event { return typeobj.Unwrap[*cuda.Event](c.args[i]) }
