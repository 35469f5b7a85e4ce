package bind

import (
	"gotensor/engine"
	"gotensor/engine/errs"
	"gotensor/engine/ops"
)

func init() { register(transformEntries) }

// levels holds the running levels of all threads. Python names one by its height, and none by 0.
var levels = map[int]*engine.InternalLevel{}

// transformEntries serve vmap, torch.func and forward_ad.
var transformEntries = []entry{
	{
		forms: function, signature: "_level_begin(int kind, int size, int randomness) -> int",
		doc: "Puts this thread under a new level.",
		run: func(c *call) {
			l := c.scope.Internal().BeginLevel(engine.InternalTransform(c.int(0)))
			l.Size, l.Randomness, levels[l.Height] = c.int(1), engine.InternalRandomness(c.int(2)), l
			c.setLevel(l)
			c.returnInt(l.Height)
		},
	},
	{
		forms: function, signature: "_level_end(int level) -> None",
		doc: "Ends a level.",
		run: func(c *call) {
			l := c.level()
			delete(levels, l.Height)
			c.setLevel(l.Outer)
			c.scope.Internal().EndLevel(l)
		},
	},
	{
		forms: function, signature: "_swap_level(int? level) -> int",
		doc: "Sets, unless given None, this thread's innermost level. It returns the one before.",
		run: func(c *call) {
			if c.returnInt(heightOf(threadWatchers[c.Thread()].level)); c.given(0) {
				c.setLevel(levels[c.int(0)])
			}
		},
	},
	{
		forms: function, signature: "_level_of(Object values) -> int",
		doc: "The highest level that has a wrapper in a sequence.",
		run: func(c *call) { c.returnInt(heightOf(c.scope.Internal().TopLevel(c.tensors(0)...))) },
	},
	{
		forms: function, signature: "_level_wrap(int level, Tensor value, Tensor? tangent=None) -> Tensor",
		doc: "A level's wrapper. Under vmap, the value has the batch first.",
		run: wrap,
	},
	{
		forms: function, signature: "_level_unwrap(int level, Tensor tensor) -> Tensor",
		doc: "What a tensor stands for below a level.",
		run: func(c *call) { c.returnTensor(c.scope.Internal().Unwrap(c.level(), c.below())) },
	},
	{
		forms: function, signature: "_level_batch(int level, Tensor tensor) -> Tensor",
		doc: "A tensor for all members of a level's batch, along a new first dimension.",
		run: func(c *call) { c.returnTensor(c.scope.Internal().Batch(c.level(), c.below())) },
	},
	{
		forms: function, signature: "_level_tangent(int level, Tensor tensor) -> Tensor?",
		doc: "A tensor's tangent at a level.",
		run: func(c *call) { c.returnTensor(c.scope.Internal().Tangent(c.level(), c.below())) },
	},
	{
		forms: function, signature: "_level_track(int level, Tensor value) -> Any",
		doc: "A grad level's variable, and what stands for it among a backward pass's inputs.",
		run: func(c *call) { c.returnPair(c.scope.Internal().Track(c.level(), c.tensor(1))) },
	},
	{
		forms: function, signature: "_level_root(int level, Tensor result) -> Tensor?",
		doc: "What stands for a result among a backward pass's outputs, or None if it is a constant.",
		run: func(c *call) { c.returnTensor(c.scope.Internal().Root(c.level(), c.below())) },
	},
	{
		forms: function, signature: "_level_unrecorded(int level) -> bool",
		doc: "Whether a step on a level's wrappers has run with gradients off.",
		run: func(c *call) { c.returnBool(c.level().Unrecorded) },
	},
	{
		forms: function, signature: "_is_all_true(Tensor condition) -> Tensor",
		doc: "Whether a condition holds everywhere, under vmap for all members.",
		run: func(c *call) { c.returnTensor(ops.All(c.scope, c.scope.Internal().Innermost(c.tensor(0)), nil, false)) },
	},
	{
		forms: function, signature: "_vmap_loops() -> int",
		doc: "How many calls vmap has run once for each member of a batch.",
		run: func(c *call) { c.returnInt(int(ops.InternalLoops.Load())) },
	},
}

func heightOf(l *engine.InternalLevel) int {
	if l == nil {
		return 0
	}
	return l.Height
}

func (c *call) setLevel(l *engine.InternalLevel) {
	w := threadWatchers[c.Thread()]
	w.level = l
	c.setWatchers(w)
}

// level reads the first argument.
func (c *call) level() *engine.InternalLevel {
	l := levels[c.int(0)]
	if l == nil {
		panic(errs.New(errs.Runtime, "the transform has ended"))
	}
	return l
}

// below reads the second argument, which can't belong to a higher level than the first.
func (c *call) below() *engine.Tensor {
	t := c.tensor(1)
	if heightOf(c.scope.Internal().TopLevel(t)) > c.int(0) {
		panic(errs.New(errs.NotImplemented, "a tensor of an inner transform can't be taken apart by an outer one: do so outside the inner one"))
	}
	return t
}

func wrap(c *call) {
	l, value, tangent := c.level(), c.below(), c.tensor(2)
	switch {
	case l.Kind == engine.InternalVmap && (value.Rank() == 0 || value.Size(0) != l.Size):
		panic(errs.New(errs.Runtime, "expected a batch of size %d", l.Size))
	case heightOf(c.scope.Internal().TopLevel(value, tangent)) >= l.Height:
		panic(errs.New(errs.Runtime, "a value or a tangent that belongs to this transform, or an inner one, can't be given to it"))
	}
	c.returnTensor(c.scope.Internal().WrapVariable(l, value, tangent))
}
