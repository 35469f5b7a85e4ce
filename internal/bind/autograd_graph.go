package bind

import (
	"gotensor/engine"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(graphEntries) }

// graphEntries serve autograd.graph.
var graphEntries = []entry{
	{
		forms: function, signature: "_add_group_hook(Tensor[] tensors, Object hook, bool waits) -> Any",
		doc: "Hooks the first of the tensors' gradients in a pass, or waits for all. It returns what _remove_hook takes, for each.",
		run: addGroupHook,
	},
	{
		forms: function, signature: "_swap_packing(int? packing) -> int",
		doc: "Restores this thread's setting for saved-tensor hooks, or given None turns them on. It returns the setting before.",
		run: swapPacking,
	},
	{
		forms: function, signature: "_edge_stand_in(Node node, int output) -> Tensor",
		doc: "A tensor with no values that a backward pass takes for one result of a node.",
		run: func(c *call) {
			c.returnTensor(c.scope.Internal().StandIn(engine.Edge{Node: c.node(0), Output: c.int(1)}))
		},
	},
	{
		forms: function, signature: "_increment_version(Tensor[] tensors) -> None",
		doc: "Tells autograd that the tensors have been written.",
		run: func(c *call) {
			for _, t := range c.tensors(0) {
				c.scope.EndWrite(t, nil)
			}
		},
	},
}

func swapPacking(c *call) {
	thread := c.Thread()
	switch c.returnInt(int(thread.Packing)); {
	case c.given(0):
		thread.Packing = uint8(c.int(0))
	case c.scope.IsTracing():
		thread.Packing = uint8(engine.InternalPackTraced)
	default:
		thread.Packing = uint8(engine.InternalPackEager)
	}
}

func addGroupHook(c *call) {
	group := c.scope.Internal().NewGroup(c.tensors(0))
	var handles []*cpy.Object
	for i, t := range c.tensors(0) {
		if t.RequiresGrad() {
			handles = append(handles, c.OpaqueObject(t.AddHook(groupHook{typeobj.Hold(c.object(1)), group, i, c.bool(2)})))
			typeobj.Refresh(t)
		}
	}
	c.Return(c.Tuple(nil, handles...))
}

// groupHook is the hook on one member of a group, for a Python callable that takes a tuple of all the
// members' gradients if it waits, and otherwise the first gradient.
type groupHook struct {
	typeobj.HeldObject
	group  *engine.InternalGroup
	member int
	waits  bool
}

func (h groupHook) Call(s *engine.Scope, grad *engine.Tensor) *engine.Tensor {
	c := typeobj.CallOf(s)
	s.Internal().Collect(h.group, h.member, grad, func() func([]*engine.Tensor) {
		hook := c.Borrow(h.Object())
		if !h.waits {
			c.Briefly(func() { c.Callback(hook, c.TensorObject(grad)) })
			return nil
		}
		return func(grads []*engine.Tensor) { c.Briefly(func() { c.Callback(hook, tupleOf(c, nil, grads)) }) }
	})
	return nil
}
