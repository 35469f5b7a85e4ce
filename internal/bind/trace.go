package bind

import (
	"slices"
	"strings"

	"gotensor/engine"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(traceEntries) }

// traceEntries serve trace and recompute. A graph travels as an opaque object.
var traceEntries = []entry{
	{
		forms: function, signature: "_trace(Object function, Tensor[] arguments) -> Any",
		doc: "The graph of a function from a tuple of tensors to a sequence of them.",
		run: traceFunction,
	},
	{
		forms: function, signature: "_graph_run(Object graph, Tensor[] arguments) -> Any",
		doc: "The graph's results, or None if it doesn't fit.",
		run: func(c *call) {
			if results, fits := c.graph().TryRun(c.scope, c.tensors(1)); fits {
				c.ForgetVolatile()
				c.returnTensors(results)
			}
		},
	},
	{
		forms: function, signature: "_graph_entangles(Object graph, Tensor[] arguments, int index) -> bool",
		doc: "Whether a write would reach both that argument, or its gradient, and another tensor of the graph's.",
		run: func(c *call) { c.returnBool(slices.Contains(c.graph().Internal().Entangled(c.tensors(1)), c.int(2))) },
	},
	{
		forms: function, signature: "_graph_leaks(Object graph) -> Any",
		doc: "Whether the function stored a new tensor, and whether it used one that an earlier trace stored.",
		run: func(c *call) {
			stores, usesStored := c.graph().Internal().Leaks()
			c.Return(c.Tuple(nil, cpy.Truth(stores), cpy.Truth(usesStored)))
		},
	},
	{
		forms: function, signature: "_graph_text(Object graph) -> str",
		doc: "The graph as text.",
		run: func(c *call) { c.returnStr(c.graph().String()) },
	},
	{
		forms: function, signature: "_graph_dot(Object graph) -> str",
		doc: "The graph in Graphviz's language.",
		run: func(c *call) { c.returnStr(c.graph().Dot()) },
	},
	{
		forms: function, signature: "_graph_workspace(Object graph) -> int",
		doc: "The bytes that the graph keeps for its temporary values.",
		run: func(c *call) { c.returnInt(c.graph().WorkspaceBytes()) },
	},
	{
		forms: function, signature: "_is_tracing() -> bool",
		doc: "Whether this thread is being traced.",
		run: func(c *call) { c.returnBool(c.scope.IsTracing()) },
	},
	{
		forms: function, signature: "_modes() -> int",
		doc: "This thread's settings that steer operators, as one number, which is -1 while it is recorded or transformed.",
		run: modes,
	},
	{
		forms: function, signature: "_defer(str name, Object work, Tensor[] values) -> None",
		doc: "Has each run of the graph that is being traced call work here, with a tuple of the values.",
		run: func(c *call) {
			work := typeobj.Hold(c.object(1))
			c.scope.Internal().DeferWith(strings.Clone(c.str(0)), func(s *engine.Scope, values []*engine.Tensor) {
				from := typeobj.CallOf(s)
				from.Briefly(func() { from.Callback(work.Object(), tupleOf(from, nil, values)) })
			}, work, c.tensors(2)...)
		},
	},
	{
		forms: function, signature: "_note_updates(Tensor[] parameters) -> None",
		doc: "Tells autograd that a deferred step writes to those that have a gradient.",
		run: func(c *call) {
			for _, t := range c.tensors(0) {
				if t.Grad() != nil {
					c.scope.EndWrite(t, nil)
				}
			}
		},
	},
	{
		forms: function, signature: "_require(Tensor condition, str message) -> None",
		doc: "Raises ValueError unless a condition of one element holds, in a way that can be traced.",
		run: func(c *call) {
			message := strings.Clone(c.str(1))
			c.scope.Internal().WithValues("check", 0, func(s *engine.Scope, t []*engine.Tensor) {
				if !s.Item(t[0]).Bool() {
					panic(errs.New(errs.Value, "%s", message))
				}
			}, c.tensor(0))
		},
	},
	{
		forms: function, signature: "_swap_recompute(bool mode) -> bool",
		doc: "Sets whether this thread's new tensors remember their producers, and returns what it was.",
		run: func(c *call) {
			c.returnBool(c.Thread().Recompute)
			c.Thread().Recompute = c.bool(0)
		},
	},
	{
		forms: method, signature: "drop_(Tensor self) -> Tensor",
		doc: "Frees the memory of a tensor made under recompute(). Its next use computes it again.",
		run: func(c *call) {
			c.scope.Drop(c.tensor(0))
			c.returnSelf()
		},
	},
	{
		forms: property, signature: "is_allocated(Tensor self) -> bool",
		doc: "Whether the tensor has memory: whether it is neither lazy, freed nor dropped.",
		run: func(c *call) { c.returnBool(c.tensor(0).IsAllocated()) },
	},
}

func (c *call) graph() *engine.Graph { return typeobj.Unwrap[*engine.Graph](c.args[0]) }

func traceFunction(c *call) {
	function, arguments := c.object(0), c.tensors(1)
	c.ForgetVolatile()
	g := c.scope.Trace(arguments, func(s *engine.Scope, proxies []*engine.Tensor) (results []*engine.Tensor) {
		c.Briefly(func() {
			returned := c.Flatten(c.Callback(function, tupleOf(c.Call, nil, proxies)))
			for i := range returned.Len() {
				results = append(results, s.Own(c.Tensor(c.Item(returned, i))))
			}
		})
		return results
	})
	c.Return(c.OpaqueObject(g))
}

func modes(c *call) {
	if c.scope.Internal().Recorder() != nil || threadWatchers[c.Thread()].level != nil {
		c.returnInt(-1)
		return
	}
	thread, on, packed := c.Thread(), c.scope.DefaultDevice, 0
	for _, part := range [...]uint8{
		uint8(c.scope.DefaultDType), uint8(on.Kind), uint8(on.Index), uint8(thread.CurrentGPU), thread.Autocast[0], thread.Autocast[1],
	} {
		packed = packed<<8 | int(part)
	}
	c.returnInt(packed)
}
