package bind

import (
	"gotensor/engine"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(autogradEntries) }

// autogradEntries expose a tensor's place in the graph of gradients, and run backward passes.
var autogradEntries = []entry{
	{
		forms: property, signature: "requires_grad(Tensor self) -> bool",
		doc: "Whether gradients flow back to the tensor.",
		run: func(c *call) { c.returnBool(c.tensor(0).RequiresGrad()) },
		set: setRequiresGrad,
	},
	{
		forms: method, signature: "requires_grad_(Tensor self, bool requires_grad=True) -> Tensor",
		doc: "Says whether a leaf collects gradients.",
		run: func(c *call) {
			c.scope.Internal().SetRequiresGrad(c.tensor(0), c.bool(1))
			c.returnSelf()
		},
	},
	{
		forms: property, signature: "grad(Tensor self) -> Tensor?",
		aliases: "_grad",
		doc:     "The gradient that backward passes have added up, or None.",
		run:     func(c *call) { c.returnRelated(c.scope.Internal().GradOf(c.tensor(0))) },
		set:     setGrad,
	},
	{
		forms: property, signature: "data(Tensor self) -> Tensor",
		doc: "The same memory, with no history. Autograd doesn't notice writes through it.",
		run: func(c *call) { c.returnTensor(c.scope.Internal().Separate(c.scope.Data(c.tensor(0)))) },
		set: func(c *call) { c.tensor(0).SetData(c.scope.Internal().Separate(c.assignedTensor())) },
	},
	{
		forms: property, signature: "grad_fn(Tensor self) -> Any",
		doc: "The node that made the tensor, or None for a leaf.",
		run: func(c *call) { c.Return(c.NodeObject(c.tensor(0).GradFn())) },
	},
	{
		forms: property, signature: "is_leaf(Tensor self) -> bool",
		doc: "Whether no recorded operator made the tensor.",
		run: func(c *call) { c.returnBool(c.tensor(0).GradFn() == nil) },
	},
	{
		forms: property, signature: "output_nr(Tensor self) -> int",
		doc: "Which of its node's results the tensor is.",
		run: func(c *call) { c.returnInt(c.tensor(0).Edge().Output) },
	},
	{
		forms: property, signature: "retains_grad(Tensor self) -> bool",
		doc: "Whether the tensor is not a leaf, but keeps its gradient.",
		run: func(c *call) { c.returnBool(c.tensor(0).RetainsGrad()) },
	},
	{
		forms: property, signature: "_version(Tensor self) -> int",
		doc: "How many times the memory has been written in place.",
		run: func(c *call) {
			c.tensor(0).Internal().RequireVersion()
			c.returnInt(c.tensor(0).Version())
		},
	},
	{
		forms: property, signature: "_base(Tensor self) -> Tensor?",
		doc: "The tensor that this one is a view of, or None.",
		run: func(c *call) {
			// PyTorch keeps no track of the views of an inference tensor.
			if t := c.tensor(0); !t.IsInference() {
				c.returnRelated(t.Base())
			}
		},
	},
	{
		forms: method, signature: "retain_grad(Tensor self) -> None",
		doc: "Makes a tensor that is not a leaf keep its gradient too.",
		run: func(c *call) { c.tensor(0).RetainGrad() },
	},
	{
		forms: function | method, signature: "detach_(Tensor self) -> Tensor",
		doc: "Cuts self off from its history.",
		run: func(c *call) {
			c.tensor(0).DetachInPlace()
			c.returnSelf()
		},
	},
	{
		forms: function, signature: "_backward(Tensor[] outputs, Object seeds, Tensor[] inputs, bool retain_graph, bool create_graph) -> None",
		doc: "Adds the outputs' gradients to the leaves, or to the inputs.",
		run: func(c *call) { c.scope.Backward(c.passArguments()) },
	},
	{
		forms: function, signature: "_gradients(Tensor[] outputs, Object seeds, Tensor[] inputs, bool retain_graph, bool create_graph) -> Any",
		doc: "The outputs' gradients for the inputs, with None for an unused one.",
		run: func(c *call) { c.returnTensors(c.scope.Gradients(c.passArguments())) },
	},
	{
		forms: function, signature: "_accumulator(Tensor leaf) -> Any",
		doc: "The node that a tensor's gradient goes to, or None.",
		run: func(c *call) { c.Return(c.NodeObject(c.tensor(0).Edge().Node)) },
	},
	{
		forms: function, signature: "_node_inputs(Node node) -> Any",
		doc: "For each input of a node, the node that it came from and which result of that it was.",
		run: nodeInputs,
	},
	{
		forms: function, signature: "_node_leaf(Node node) -> Tensor?",
		doc: "The leaf whose gradient a node accumulates.",
		run: func(c *call) { c.returnTensor(c.node(0).Leaf()) },
	},
}

func (c *call) node(i int) *engine.Node { return typeobj.Unwrap[*engine.Node](c.args[i]) }

// returnRelated returns a tensor that was not made from the arguments, so isn't volatile if they are.
func (c *call) returnRelated(t *engine.Tensor) {
	c.ForgetVolatile()
	c.returnTensor(t)
}

func (c *call) assignedTensor() *engine.Tensor {
	if c.args[1].Tag != cpy.Tensor {
		panic(errs.New(errs.Type, "expected a tensor, got %s", c.Describe(c.args[1])))
	}
	return c.tensor(1)
}

func setRequiresGrad(c *call) {
	if c.args[1].Tag != cpy.Bool {
		panic(errs.New(errs.Runtime, "expected a bool, got %s", c.Describe(c.args[1])))
	}
	if c.tensor(0).GradFn() != nil {
		panic(errs.New(errs.Runtime, "only a leaf's flag can be set: use detach() to get one"))
	}
	c.scope.Internal().SetRequiresGrad(c.tensor(0), c.bool(1))
}

func setGrad(c *call) {
	if c.given(1) {
		c.scope.Internal().SetGradOf(c.tensor(0), c.assignedTensor())
	} else {
		c.scope.Internal().SetGradOf(c.tensor(0), nil)
	}
}

func (c *call) passArguments() ([]*engine.Tensor, engine.BackwardOptions) {
	defer c.ForgetVolatile()
	return c.tensors(0), engine.BackwardOptions{
		Seeds: c.tensors(1), Inputs: c.tensors(2), RetainGraph: c.bool(3), CreateGraph: c.bool(4),
	}
}

func nodeInputs(c *call) {
	var pairs []*cpy.Object
	for _, edge := range c.node(0).Inputs() {
		pairs = append(pairs, c.Tuple(nil, c.NodeObject(edge.Node), c.Int(edge.Output)))
	}
	c.Return(c.Tuple(nil, pairs...))
}
