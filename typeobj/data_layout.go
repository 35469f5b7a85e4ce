package typeobj

import (
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
	"gotensor/internal/cpy"
)

// This file finds the shape and the dtype of nested sequences. As in PyTorch, both come from subscripts
// (data[0]), while the values come from iteration. That matters for pandas: series[0] keeps the dtype,
// which iteration loses; and frame[0] is a column, while iteration gives the columns' labels.

var (
	bytesClass  = cpy.Global{Module: "builtins", Name: "bytes"}
	rangeClass  = cpy.Global{Module: "builtins", Name: "range"}
	dequeClass  = cpy.Global{Module: "collections", Name: "deque"}
	maskedClass = cpy.Global{Module: "numpy.ma", Name: "MaskedArray"}
)

// isBlock reports whether v is a NumPy array that can be copied whole from its memory. The elements of
// a masked array, or of an array of objects, are read one by one.
func (n *nest) isBlock(v cpy.Value) bool {
	if !n.IsArray(v) || maskedClass.Classifies(&n.Call.Call, v.Object) {
		return false
	}
	b, _ := cpy.BufferOf(v.Object)
	return b.Format != "O"
}

// IsOtherSequence reports whether v is a sequence of data, but not a list, a tuple or an array.
func (c *Call) IsOtherSequence(v cpy.Value) bool {
	return (v.Tag == cpy.Other || v.Tag == cpy.Storage) && v.Object.IsSequence() && !c.IsArray(v) &&
		!scalarClass.Classifies(&c.Call, v.Object) && !bytesClass.Classifies(&c.Call, v.Object)
}

func (n *nest) needsOpening(v cpy.Value) bool {
	return n.IsOtherSequence(v) || n.IsArray(v) && !n.isBlock(v) && n.Flatten(n.Attr(v.Object, "ndim")).Int() > 0
}

// open returns what iterating over a sequence gives, as a list. Anything else it returns as it is.
func (n *nest) open(v cpy.Value) cpy.Value {
	if !n.needsOpening(v) {
		return v
	}
	if items, ok := n.opened[v.Object]; ok {
		return items
	}
	if n.opened == nil {
		n.opened = map[*cpy.Object]cpy.Value{}
	}
	n.opened[v.Object] = n.Flatten(n.ListOf(v.Object))
	return n.opened[v.Object]
}

// shapeOf appends the sizes that it finds by following the first item of each level.
func (n *nest) shapeOf(data cpy.Value, shape []int) []int {
	for ; data.IsSequence() || n.needsOpening(data); data = n.first(data) {
		if shape = append(shape, n.length(data)); shape[len(shape)-1] == 0 {
			return shape
		}
		if len(shape) > strides.MaxRank {
			panic(errs.New(errs.Value, "the data is nested more than %d deep", strides.MaxRank))
		}
	}
	switch {
	case n.isBlock(data):
		return append(shape, upToZero(n.ReadArray(data).Shape())...)
	case len(shape) == 0 && (data.Tag == cpy.Str || data.Tag == cpy.Other && bytesClass.Classifies(&n.Call.Call, data.Object)):
		panic(errs.New(errs.Type, "expected numbers, got %s", n.Describe(data)))
	case data.Tag == cpy.Str:
		panic(errs.New(errs.Value, "expected numbers, but the data holds a str"))
	}
	return shape
}

// upToZero cuts a shape off after its first size of 0. An empty sequence has no item from which to
// learn the later sizes.
func upToZero(shape []int) []int {
	if at := slices.Index(shape, 0); at >= 0 {
		return shape[:at+1]
	}
	return shape
}

func (n *nest) length(sequence cpy.Value) int {
	if sequence.IsSequence() {
		return sequence.Len()
	}
	return n.Length(sequence.Object)
}

func (n *nest) first(sequence cpy.Value) cpy.Value {
	if sequence.IsSequence() {
		return n.Item(sequence, 0)
	}
	item := n.ItemOrNil(sequence.Object, 0)
	if item == nil {
		panic(errs.New(errs.Value, "this %s has no item [0], so its shape is unknown: make it an array first, "+
			"for pandas with to_numpy()", n.Describe(sequence)))
	}
	return n.Flatten(item)
}

// itemCost is about what it costs to look at one number of a flattened sequence.
const itemCost = 64

// infer returns the dtype that the numbers in v promote to. It looks at most levels deep.
func (n *nest) infer(v cpy.Value, levels int) dtype.DType {
	if v.Object != nil && (v.Tag == cpy.Float || v.Tag == cpy.Complex || v.Tag == cpy.Other) {
		n.Scope.Internal().Context().Spend(ObjectCost)
		if _, d := n.numpyScalar(v.Object); d != dtype.None {
			return d
		}
	}
	if n.IsOtherSequence(v) {
		// Subscripts are slow for these, and give nothing that iteration doesn't.
		if v.Tag != cpy.Storage && !rangeClass.Classifies(&n.Call.Call, v.Object) && !dequeClass.Classifies(&n.Call.Call, v.Object) {
			return n.inferBySubscripts(v.Object, levels)
		}
		v = n.open(v)
	}
	switch v = n.Plain(v); {
	case v.IsSequence():
		var d dtype.DType
		for i := 0; i < v.Len() && levels > 0; i++ {
			n.Scope.Internal().Context().Spend(itemCost)
			d = dtype.Promote(d, n.infer(n.Item(v, i), levels-1))
		}
		return d
	case v.Tag == cpy.Bool:
		return dtype.Bool
	case v.Tag == cpy.Int || v.Tag == cpy.HugeInt:
		return dtype.Int64
	case v.Tag == cpy.Float:
		return n.Scope.FloatDType()
	case v.Tag == cpy.Complex:
		return n.Scope.FloatDType().Complex()
	case v.Tag == cpy.Tensor:
		return n.peek(v).DType()
	case v.Tag == cpy.Str:
		return dtype.None
	case n.IsArray(v):
		return n.ReadArray(v).DType()
	case v.Tag == cpy.Other && scalarClass.Classifies(&n.Call.Call, v.Object):
		panic(errs.New(errs.Type, "no dtype matches NumPy's %s", n.Describe(v)))
	}
	panic(errs.New(errs.Runtime, "can't infer a dtype from %s", n.Describe(v)))
}

func (n *nest) inferBySubscripts(sequence *cpy.Object, levels int) dtype.DType {
	var d dtype.DType
	for i, length := 0, n.Length(sequence); i < length && levels > 0; i++ {
		n.Scope.Internal().Context().Spend(ObjectCost)
		d = dtype.Promote(d, n.infer(n.Flatten(n.ItemAt(sequence, i)), levels-1))
	}
	return d
}
