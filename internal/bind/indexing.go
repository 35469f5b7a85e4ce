package bind

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(indexingEntries) }

// indexingEntries read Python's subscripts.
var indexingEntries = []entry{
	{
		forms: method, signature: "__getitem__(Tensor self, Object index) -> Tensor",
		doc: "self[index]",
		run: func(c *call) {
			var room [4]ops.Subscript
			c.returnTensor(ops.Get(c.scope, c.tensor(0), c.subscripts(room[:0])...))
		},
	},
	{
		forms: method, signature: "__setitem__(Tensor self, Object index, Object value) -> None",
		doc: "self[index] = value",
		run: setItem,
	},
	{
		forms: method, signature: "__delitem__(Tensor self, Object index) -> None",
		doc: "Always an error: a tensor's shape has no gaps.",
		run: func(*call) { panic(errs.New(errs.Type, "a tensor's elements can't be deleted")) },
	},
	{
		forms: method, signature: "masked_fill_(Tensor self, Tensor mask, Operand value) -> Tensor",
		doc: "Like masked_fill, with the result stored in self.",
		run: func(c *call) { c.returnTensor(ops.MaskedFillInPlace(c.scope, c.tensor(0), c.tensor(1), c.tensor(2))) },
	},
	{
		forms: function | method, signature: "index_put_(Tensor self, Tensor[] indices, Tensor values, bool accumulate=False) -> Tensor",
		doc: "Like index_put, with the result stored in self.",
		run: func(c *call) {
			c.returnTensor(ops.IndexPutInPlace(c.scope, c.tensor(0), c.tensors(1), c.tensor(2), c.bool(3)))
		},
	},
	{
		forms: function | method, signature: "nonzero(Tensor self, *, bool as_tuple) -> Any",
		doc: "With as_tuple, a vector of positions for each dimension.",
		run: func(c *call) {
			if c.bool(1) {
				c.returnTensors(ops.WherePositions(c.scope, c.tensor(0)))
			} else {
				c.returnTensor(ops.Nonzero(c.scope, c.tensor(0)))
			}
		},
		runOut: func(c *call) {
			if c.bool(1) {
				panic(errs.New(errs.Type, "out= can't be given with as_tuple"))
			}
			c.returnTensor(ops.NonzeroOut(c.scope, c.out(0), c.tensor(0)))
		},
	},
}

func (c *call) requireAssignable(value cpy.Value) {
	if value.Tag != cpy.Tensor && !typeobj.IsNumber(c.Plain(value)) {
		panic(errs.New(errs.Type, "expected a tensor or a number to assign, got %s", c.Describe(value)))
	}
}

func setItem(c *call) {
	self := c.tensor(0)
	c.requireAssignable(c.args[2])
	var room [4]ops.Subscript
	ops.Set(c.scope, self, c.tensor(2), c.subscripts(room[:0])...)
	typeobj.Refresh(self)
}

// subscripts appends the items of the index, which is the second argument.
func (c *call) subscripts(list []ops.Subscript) []ops.Subscript {
	index := c.args[1]
	if index.Tag == cpy.Int {
		return append(list, ops.At(int(index.Int())))
	}
	if !c.listsSubscripts(index) {
		return append(list, c.subscript(index))
	}
	if !index.IsSequence() {
		index = c.Flatten(c.ListOf(index.Object))
	}
	for i := range index.Len() {
		list = append(list, c.subscript(c.Item(index, i)))
	}
	return list
}

// mostListedSubscripts is the longest sequence that PyTorch may read as a tuple.
const mostListedSubscripts = 31

// listsSubscripts reports whether an index is a tuple, or a sequence that PyTorch reads as one:
// a short one with more than numbers in it.
func (c *call) listsSubscripts(index cpy.Value) bool {
	switch {
	case index.Tag == cpy.List:
		for i := 0; index.Len() <= mostListedSubscripts && i < index.Len(); i++ {
			if isMoreThanNumber(c.Item(index, i)) {
				return true
			}
		}
	case index.Tag == cpy.Other && c.IsOtherSequence(index):
		for i, length := 0, c.Length(index.Object); length <= mostListedSubscripts && i < length; i++ {
			item := c.ItemOrNil(index.Object, i)
			if item == nil || isMoreThanNumber(c.Flatten(item)) {
				return item != nil
			}
		}
	}
	return index.Tag == cpy.Tuple
}

func isMoreThanNumber(v cpy.Value) bool {
	return !typeobj.IsNumber(v) && (v.Tag != cpy.Other || v.Object.IsSequence())
}

func (c *call) subscript(v cpy.Value) ops.Subscript {
	switch v = c.Plain(v); v.Tag {
	case cpy.Int, cpy.HugeInt:
		return ops.At(c.IntOf(v))
	case cpy.Slice:
		return ops.Range(c.bound(v, 0, 0), c.bound(v, 1, ops.End), c.bound(v, 2, 1))
	case cpy.None:
		return ops.NewAxis()
	case cpy.Ellipsis:
		return ops.Ellipsis()
	case cpy.Tensor, cpy.Bool:
		return ops.By(c.operand(v))
	case cpy.Float, cpy.Complex:
	default:
		if v.IsSequence() || v.Object.IsSequence() {
			return ops.By(c.indexTensor(v))
		}
	}
	panic(errs.New(errs.Index, "an index must be an int, a slice, None, ..., a tensor or a sequence, got %s", c.Describe(v)))
}

// indexTensor reads a sequence as a mask if it holds truth values, and otherwise as positions.
func (c *call) indexTensor(sequence cpy.Value) *engine.Tensor {
	index := c.FromData(sequence, dtype.None, engine.CPU(), false)
	if d := index.DType(); d == dtype.Bool || d == dtype.Uint8 || d == dtype.Int64 {
		return index
	}
	return c.FromData(sequence, dtype.Int64, engine.CPU(), false)
}

// bound reads a slice's start, stop or step.
func (c *call) bound(slice cpy.Value, i, fallback int) int {
	switch v := c.Plain(c.Item(slice, i)); {
	case v.Tag == cpy.None:
		return fallback
	case v.Tag == cpy.HugeInt:
		return int(math.Copysign(1<<62, v.Float()))
	case v.Tag == cpy.Bool || c.IsInt(v):
		return c.IntOf(v)
	default:
		panic(errs.New(errs.Type, "a slice's bounds must be ints or None, got %s", c.Describe(v)))
	}
}
