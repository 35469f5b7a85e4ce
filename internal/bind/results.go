package bind

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func (c *call) returnTensor(t *engine.Tensor) { c.ReturnTensor(t) }
func (c *call) returnBool(v bool)             { c.Return(cpy.Truth(v)) }
func (c *call) returnInt(v int)               { c.ReturnNumber(cpy.IntValue(int64(v))) }
func (c *call) returnDType(d dtype.DType)     { c.Return(typeobj.DTypeObject(d)) }
func (c *call) returnStr(text string)         { c.Return(c.Str(text)) }

func (c *call) returnScalar(v dtype.Scalar) {
	if number := c.ValueOf(v); number.Tag == cpy.HugeInt {
		c.Return(c.Number(number))
	} else {
		c.ReturnNumber(number)
	}
}

// returnSelf returns the first argument, as an in-place method does.
func (c *call) returnSelf() { c.ReturnTensor(c.tensor(0)) }

func (c *call) returnPair(a, b *engine.Tensor) { c.returnTensors([]*engine.Tensor{a, b}) }

func (c *call) returnTensors(tensors []*engine.Tensor) { c.Return(tupleOf(c.Call, nil, tensors)) }

// tupleOf makes a tuple, or an instance of a subclass, of tensors, with None for nil.
func tupleOf(c *typeobj.Call, class *cpy.Object, tensors []*engine.Tensor) *cpy.Object {
	objects := make([]*cpy.Object, len(tensors))
	for i, t := range tensors {
		c.Scope.Internal().Context().Spend(typeobj.ObjectCost)
		objects[i] = c.TensorObject(t)
	}
	return c.Tuple(class, objects...)
}

var resultClassFor = cpy.Global{Module: "gotensor.return_types", Name: "_class_for"}

// returnNamed returns a named tuple, whose fields are the results of the overload's signature.
func (c *call) returnNamed(results ...*engine.Tensor) {
	o := c.overload
	if o.resultType == nil {
		names := []*cpy.Object{c.Str(o.Name)}
		for _, result := range o.Results {
			names = append(names, c.Str(result.Name))
		}
		o.resultType = c.Invoke(resultClassFor.Get(&c.Call.Call), names...).Keep()
	}
	c.Return(tupleOf(c.Call, o.resultType, results))
}
