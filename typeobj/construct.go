package typeobj

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/ops"
	"gotensor/internal/cpy"
)

const constructorForms = "(), (*sizes), (Size), (sequence), (ndarray), (tensor) or (storage), each with an optional device="

// construct is the tp_new of every class that Go defines. Its first argument is the class.
func construct(c *Call) {
	class := c.Arg(0).Object
	if t, ok := typesByClass[class]; ok {
		c.Scope.Enter(legacyNames[t.dtype])
		t.requireAvailable()
		c.ReturnAs(TensorClass, constructor{Call: c, tensorType: t}.run())
		return
	}
	if !class.IsSubclass(TensorClass) {
		panic(errs.New(errs.Type, "%s can't be instantiated", c.ClassName(class)))
	}
	c.Scope.Enter("Tensor")
	c.ReturnAs(class, constructor{Call: c, tensorType: defaultType, anyTensor: true}.run())
}

// New is Tensor.new: the legacy constructor of the receiver's type, on its device.
func New(c *Call) {
	self := c.Tensor(c.Arg(0))
	c.ReturnTensor(constructor{Call: c, tensorType: typeOf(self), on: self.Device()}.run())
}

// constructor reads the arguments of a legacy constructor. They start at position 1, after the class or
// the receiver.
type constructor struct {
	*Call
	tensorType
	// on is the device= argument, or the receiver's device.
	on engine.Device
	// anyTensor lets a tensor argument be of another type.
	anyTensor bool
}

func (k constructor) run() *engine.Tensor {
	var named map[string]cpy.Value
	if k.Keywords() > 0 || k.sparse {
		named = map[string]cpy.Value{}
	}
	placed := false
	for i := range k.Keywords() {
		if name, value := k.Keyword(i); name == "device" {
			k.on, placed = k.DeviceOf(value).Or(k.on), value.Tag != cpy.None
		} else {
			named[name] = value
		}
	}
	if k.on = k.on.Or(k.device()); k.on.Kind != k.device().Kind {
		panic(errs.New(errs.Runtime, "this type's tensors are on %s, so device can't be %s", k.device(), k.on))
	}
	if k.sparse {
		return k.sparseTensor(named)
	}
	form, arg := k.positionalForm()
	for name, value := range named {
		if form, arg = name, value; len(named) > 1 || k.Positional() > 1 {
			panic(errs.New(errs.Type, "the keyword argument %q fits no form: expected %s", name, constructorForms))
		}
	}
	switch {
	case form == "size" && arg.IsSequence():
		return k.ofSize(arg)
	case form == "data":
		return k.ofData(arg)
	case form == "storage" && arg.Tag == cpy.Storage:
		return k.ofStorage(arg, placed)
	case form == "other" && arg.Tag == cpy.Tensor && placed:
		panic(errs.New(errs.Runtime, "a tensor argument takes no device: use to()"))
	case form == "other" && arg.Tag == cpy.Tensor:
		return k.ofTensor(k.Tensor(arg))
	}
	panic(errs.New(errs.Type, "%s=%s fits no form: expected %s", form, k.Describe(arg), constructorForms))
}

// positionalForm returns the keyword that the positional arguments stand for, and its value.
func (k constructor) positionalForm() (string, cpy.Value) {
	args := k.ArgsFrom(1)
	if args.Len() == 0 {
		return "data", args
	}
	switch first := k.Arg(1); {
	case args.Len() > 1:
		return "size", args
	case first.Tag == cpy.Tensor && !isOldSize(k.peek(first)):
		return "other", first
	case first.Tag == cpy.Storage:
		return "storage", first
	case k.IsInt(first):
		return "size", args
	case first.Tag == cpy.Tuple && first.Object.Class() == sizeClass.Get(&k.Call.Call):
		return "size", first
	default:
		return "data", first
	}
}

func (k constructor) ofSize(sizes cpy.Value) *engine.Tensor {
	for i := range sizes.Len() {
		if size := k.Item(sizes, i); !k.IsInt(size) || size.Tag == cpy.HugeInt {
			panic(errs.New(errs.Type, "size %d must be a 64-bit int, got %s: expected %s", i, k.Describe(size), constructorForms))
		}
	}
	return k.Scope.Empty(k.AppendInts(nil, sizes), engine.Options{DType: k.dtype, Device: k.on})
}

func (k constructor) ofData(data cpy.Value) *engine.Tensor {
	if !data.IsSequence() && (data.Tag != cpy.Other || !data.Object.IsSequence() || IsNumber(k.Plain(data))) {
		panic(errs.New(errs.Type, "data must be a sequence, got %s: expected %s", k.Describe(data), constructorForms))
	}
	return k.FromData(data, k.dtype, k.on, false)
}

func (k constructor) ofStorage(storage cpy.Value, placed bool) *engine.Tensor {
	st := StorageOf(storage, k.dtype)
	if st.Device.Kind != k.on.Kind || placed && st.Device != k.Scope.Resolve(k.on) {
		panic(errs.New(errs.Runtime, "a tensor on %s can't view a storage on %s", k.on, st.Device))
	}
	return k.Scope.Internal().FromStorage(st, k.dtype, WholeStorage(st, k.dtype.Size()))
}

// WholeStorage returns the geometry of a vector of all the elements that a storage holds.
func WholeStorage(st *device.Storage, elementSize int) engine.Geometry {
	return engine.Geometry{Shape: []int{st.Bytes / elementSize}, Strides: []int{1}}
}

func (k constructor) ofTensor(other *engine.Tensor) *engine.Tensor {
	if !k.anyTensor && typeOf(other) != k.tensorType {
		panic(errs.New(errs.Type, "expected a %s, got a %s: convert it with type() or to()", k.path(), typeOf(other).path()).
			WithIf(other.Rank() == 0, errs.ScalarAsVector))
	}
	return ops.Alias(&k.Scope, other)
}
