package bind

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/cpu/memory"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

// call is a call whose arguments fit an overload. Its methods read parameter number i.
type call struct {
	*typeobj.Call
	scope    *engine.Scope
	overload *overload
	args     [32]cpy.Value
	// outs is the out= argument, or None.
	outs    cpy.Value
	culprit int
	// intRoom and tensorRoom hold the lists that the call has read.
	intRoom    []int
	tensorRoom []*engine.Tensor
	// casts holds what autocast converts tensors to, on the CPU and on CUDA.
	casts [2]dtype.DType
	// watched is set if the scope may still have a level or an observer.
	watched bool
}

func callFor(from *typeobj.Call) *call {
	c, ok := from.Scratch.(*call)
	if !ok {
		c = &call{Call: from, scope: &from.Scope, intRoom: make([]int, 0, 32)}
		from.Scratch = c
	}
	if c.casts = [2]dtype.DType{}; engine.InternalWatching() || c.watched {
		c.loadWatchers()
	}
	return c
}

func (c *call) given(i int) bool { return c.args[i].Tag != cpy.None }

func (c *call) object(i int) *cpy.Object { return c.args[i].Object }

func (c *call) tensor(i int) *engine.Tensor {
	if c.args[i].Tag != cpy.Tensor {
		return c.operand(c.args[i])
	}
	t := c.Tensor(c.args[i])
	if c.casts != [2]dtype.DType{} {
		return c.autocast(t)
	}
	return t
}

// operand reads a tensor, a number or an array in its place, or None.
func (c *call) operand(v cpy.Value) *engine.Tensor {
	switch {
	case v.Tag == cpy.Tensor:
		return c.Tensor(v)
	case v.Tag == cpy.None:
		return nil
	case c.IsArray(v):
		return c.FromArray(v.Object)
	}
	return c.scope.Number(typeobj.ScalarOf(c.Plain(v)))
}

// tensors reads a sequence of tensors, with nil for any item that is something else.
// The list lasts only as long as the call.
func (c *call) tensors(i int) []*engine.Tensor {
	if !c.args[i].IsSequence() {
		return nil
	}
	// An operator may make a view of each, or a step of its own.
	const many, bytesEach = 1 << 12, 512
	if count := c.args[i].Len(); count > many {
		memory.Require(count, bytesEach)
	}
	start := len(c.tensorRoom)
	c.tensorRoom = append(c.tensorRoom, make([]*engine.Tensor, c.args[i].Len())...)
	tensors := slices.Clip(c.tensorRoom[start:])
	for k := range tensors {
		if item := c.Item(c.args[i], k); item.Tag == cpy.Tensor {
			tensors[k] = c.autocast(c.Tensor(item))
		}
	}
	return tensors
}

// out returns the out= tensor for result number i.
func (c *call) out(i int) *engine.Tensor {
	if c.outs.Tag == cpy.Tensor {
		return c.Tensor(c.outs)
	}
	return c.Tensor(c.Item(c.outs, i))
}

func (c *call) scalar(i int) dtype.Scalar { return c.scalarOf(c.args[i]) }

func (c *call) scalarOf(v cpy.Value) dtype.Scalar {
	switch v.Tag {
	case cpy.None:
		return dtype.Scalar{}
	case cpy.Tensor:
		return c.scope.Item(c.Tensor(v))
	default:
		return typeobj.ScalarOf(c.Plain(v))
	}
}

func (c *call) float(i int) float64 {
	if c.args[i].Tag == cpy.HugeInt {
		return c.args[i].Float()
	}
	return c.scalar(i).Float()
}

// floats returns nil for None.
func (c *call) floats(i int) []float64 {
	var values []float64
	for k := 0; c.given(i) && k < c.args[i].Len(); k++ {
		values = append(values, c.scalarOf(c.Item(c.args[i], k)).Float())
	}
	return values
}

func (c *call) int(i int) int { return c.IntOf(c.args[i]) }

func (c *call) optionalFloat(i int) *float64 {
	if !c.given(i) {
		return nil
	}
	return new(c.float(i))
}

func (c *call) optionalInt(i int) *int {
	if !c.given(i) {
		return nil
	}
	return new(c.int(i))
}

// ints returns a list that lasts only as long as the call, or nil for None.
func (c *call) ints(i int) []int {
	start := len(c.intRoom)
	switch v := c.args[i]; {
	case v.Tag == cpy.None:
		return nil
	case v.IsSequence():
		c.intRoom = c.AppendInts(c.intRoom, v)
	default:
		for range c.overload.params[i].Repeat {
			c.intRoom = append(c.intRoom, c.IntOf(v))
		}
	}
	return c.intRoom[start:len(c.intRoom):len(c.intRoom)]
}

func (c *call) bool(i int) bool { return c.given(i) && c.Plain(c.args[i]).Int() != 0 }

// str returns text that lasts only as long as the call, or "" for None.
func (c *call) str(i int) string {
	if !c.given(i) {
		return ""
	}
	return c.args[i].Text()
}

func (c *call) dtype(i int) dtype.DType { return typeobj.DTypeOf(c.args[i]) }

func (c *call) device(i int) engine.Device { return c.DeviceOf(c.args[i]) }

func (c *call) memoryFormat(i int) engine.MemoryFormat {
	switch v := c.args[i]; v.Tag {
	case cpy.None:
		return engine.PreserveFormat
	case cpy.MemoryFormat:
		return engine.MemoryFormat(v.Instance().Code)
	default:
		// The one default that is not None.
		return engine.ContiguousFormat
	}
}

func (c *call) generator(i int) *engine.Generator {
	if !c.given(i) {
		return nil
	}
	return typeobj.Unwrap[*engine.Generator](c.args[i])
}

// options reads a factory's dtype, layout, device, requires_grad and pin_memory, from parameter i on.
func (c *call) options(i int) engine.Options {
	if c.given(i+1) && c.object(i+1) != typeobj.LayoutObject(engine.Strided) {
		panic(errs.New(errs.NotImplemented, "a factory makes strided tensors: use sparse_coo_tensor() or to_sparse()"))
	}
	return engine.Options{DType: c.dtype(i), Device: c.device(i + 2), RequiresGrad: c.bool(i + 3), Pinned: c.bool(i + 4)}
}
