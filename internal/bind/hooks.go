package bind

import (
	"gotensor/engine"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(hookEntries) }

// hookEntries have a backward pass call Python.
var hookEntries = []entry{
	{
		forms: function, signature: "_add_hook(Tensor tensor, Object hook) -> Any",
		doc: "Hooks a tensor's gradient, and returns what _remove_hook takes.",
		run: func(c *call) {
			handle := c.tensor(0).AddHook(pythonHook{typeobj.Hold(c.object(1))})
			typeobj.Refresh(c.tensor(0))
			c.Return(c.OpaqueObject(handle))
		},
	},
	{
		forms: function, signature: "_add_node_hook(Node node, Object hook, bool after) -> Any",
		doc: "Hooks a node, before or after it runs, and returns what _remove_hook takes.",
		run: func(c *call) {
			add := c.node(0).AddHookBefore
			if c.bool(2) {
				add = c.node(0).AddHookAfter
			}
			c.Return(c.OpaqueObject(add(pythonHook{typeobj.Hold(c.object(1))})))
		},
	},
	{
		forms: function, signature: "_remove_hook(Object handle) -> None",
		doc: "Removes a hook, if it is still there.",
		run: func(c *call) { typeobj.Unwrap[*engine.HookHandle](c.args[0]).Remove() },
	},
}

// pythonHook is a Python callable as a hook on a gradient.
type pythonHook struct{ typeobj.HeldObject }

func (h pythonHook) Call(s *engine.Scope, grad *engine.Tensor) (replacement *engine.Tensor) {
	c := typeobj.CallOf(s)
	c.Briefly(func() {
		// The hook may remove itself.
		switch result := c.Flatten(c.Callback(c.Borrow(h.Object()), c.TensorObject(grad))); result.Tag {
		case cpy.None:
		case cpy.Tensor:
			replacement = s.Own(c.Tensor(result))
		default:
			panic(errs.New(errs.Type, "a hook must return a tensor or None, got %s", c.Describe(result)))
		}
	})
	c.ForgetVolatile()
	return replacement
}

func (h pythonHook) CallNode(s *engine.Scope, ofResults, ofInputs []*engine.Tensor) (replacements []*engine.Tensor) {
	c := typeobj.CallOf(s)
	c.Briefly(func() {
		args := []*cpy.Object{tupleOf(c, nil, ofResults)}
		if ofInputs != nil {
			args = []*cpy.Object{tupleOf(c, nil, ofInputs), args[0]}
		}
		result := c.Flatten(c.Callback(c.Borrow(h.Object()), args...))
		if result.Tag == cpy.None {
			return
		}
		if !result.IsSequence() {
			panic(errs.New(errs.Type, "a node's hook must return a tuple or None, got %s", c.Describe(result)))
		}
		replacements = make([]*engine.Tensor, result.Len())
		for i := range replacements {
			if item := c.Item(result, i); item.Tag == cpy.Tensor {
				replacements[i] = s.Own(c.Tensor(item))
			} else if item.Tag != cpy.None {
				panic(errs.New(errs.Type, "a gradient must be a tensor or None, got %s", c.Describe(item)))
			}
		}
	})
	c.ForgetVolatile()
	return replacements
}
