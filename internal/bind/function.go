package bind

import (
	"strings"

	"gotensor/engine"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(functionEntries) }

// functionEntries serve autograd.Function. Their sequences may hold other things beside tensors.
var functionEntries = []entry{
	{
		forms: function, signature: "_function_begin(str name, Object context, Object inputs) -> Any",
		doc: "The node for a function that is about to run.",
		run: beginFunction,
	},
	{
		forms: function, signature: "_function_finish(Node node, Object inputs, Object outputs, " +
			"Tensor[] dirty, Tensor[] constant, Object saved) -> Tensor[]",
		doc: "Makes the node the outputs' history, and returns the tensors to hand on.",
		run: finishFunction,
	},
	{
		forms: function, signature: "_function_context(Node node) -> Any",
		doc: "The context of a function's node, or None.",
		run: functionContext,
	},
	{
		forms: function, signature: "_function_saved(Object node, int count) -> Tensor[]",
		doc: "The tensors that a function saved.",
		run: savedTensors,
	},
}

func beginFunction(c *call) {
	node := c.scope.NewNode(strings.Clone(c.str(0)), c.tensors(2)...)
	node.Context = typeobj.Hold(c.object(1))
	// The node owns the context, so the context's way back to it counts for no reference.
	c.SetAttr(c.object(1), "_node", c.OpaqueObject(weakNode{node}))
	c.Return(c.NodeObject(node))
}

// weakNode is a node that may have been freed, which leaves it with no Context.
type weakNode struct{ node *engine.Node }

func finishFunction(c *call) {
	node, outputs := c.node(0), c.tensors(2)
	results := c.scope.Internal().AttachCustom(node, engine.InternalCustomResults{
		Inputs: c.tensors(1), Outputs: outputs, Dirty: c.tensors(3), Constant: c.tensors(4),
	})
	for slot, t := range c.tensors(5) {
		node.Save(slot, t)
	}
	isTensor := make([]bool, len(outputs))
	for i, t := range outputs {
		isTensor[i] = t != nil
	}
	node.Backward = func(s *engine.Scope, b *engine.Backward) { runBackward(typeobj.CallOf(s), node, b, isTensor) }
	c.returnTensors(results)
}

// runBackward calls the context's _run_backward, which returns a tensor or None for each input.
func runBackward(c *typeobj.Call, node *engine.Node, b *engine.Backward, isTensor []bool) {
	c.Briefly(func() {
		context := node.Context.(typeobj.HeldObject).Object()
		materialize := c.Attr(context, "_materialize_grads") == cpy.Truth(true)
		grads := make([]*engine.Tensor, len(isTensor))
		for i := range grads {
			if b.Given(i) || materialize && isTensor[i] {
				grads[i] = b.Grad(i)
			}
		}
		results := c.Flatten(c.Callback(c.Attr(context, "_run_backward"), tupleOf(c, nil, grads)))
		if !results.IsSequence() || results.Len() != len(node.Inputs()) {
			panic(errs.New(errs.Runtime, "expected %d gradients from backward", len(node.Inputs())))
		}
		for i := range results.Len() {
			if grad := c.Item(results, i); grad.Tag == cpy.Tensor {
				b.Set(i, c.Tensor(grad))
			}
		}
	})
	c.ForgetVolatile()
}

func functionContext(c *call) {
	if held, ok := c.node(0).Context.(typeobj.HeldObject); ok {
		c.Return(held.Object())
	}
}

func savedTensors(c *call) {
	node := typeobj.Unwrap[weakNode](c.args[0]).node
	if node.Context == nil {
		panic(errs.New(errs.Runtime, "the saved tensors were freed with the function's results"))
	}
	var saved []*engine.Tensor
	for slot := range c.int(1) {
		saved = append(saved, node.Saved(c.scope, slot))
	}
	c.returnTensors(saved)
}
