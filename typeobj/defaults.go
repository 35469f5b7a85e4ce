package typeobj

import (
	"gotensor/engine"
	"gotensor/engine/cuda"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
)

// defaultType is what Tensor(...) makes. Factories follow it too, unless their thread has a default device.
var defaultType = tensorType{dtype: dtype.Float32}

func (t tensorType) requireAvailable() {
	if t.device().OnHost() {
		return
	}
	if err := cuda.Unavailable(); err != nil {
		panic(errs.New(errs.Type, "type torch.%s is not available: %v", t.path(), err).With(errs.NoGPU))
	}
}

// DefaultType returns the class of the default tensor type.
func DefaultType() *cpy.Object { return classesByKey[defaultType.key()] }

// SetDefaultType makes a legacy type, given as its class, the default.
func (c *Call) SetDefaultType(class cpy.Value) {
	t, ok := typesByClass[class.Object]
	if !ok {
		panic(errs.New(errs.Type, "expected a type such as torch.FloatTensor, or its name, got %s", c.Describe(class)))
	}
	t.requireAvailable()
	setDefaultType(t)
}

// SetDefaultDType changes the default type's dtype, and keeps its device.
func (c *Call) SetDefaultDType(d cpy.Value) {
	if d.Tag != cpy.DType {
		panic(errs.New(errs.Type, "expected a dtype such as torch.float32, got %s", c.Describe(d)))
	}
	setDefaultType(tensorType{dtype: DTypeOf(d), cuda: defaultType.cuda})
}

func setDefaultType(t tensorType) {
	if t.sparse || !t.dtype.IsFloat() || t.dtype.IsFloat8() {
		panic(errs.New(errs.Type, "only a dense floating-point type of 16 bits or more can be the default, got %s", t.path()))
	}
	defaultType = t
}

// DefaultDevice returns the calling thread's default device, if it has one.
func (c *Call) DefaultDevice() engine.Device { return decodeDevice(c.Thread().DefaultDevice) }

// SetDefaultDevice sets the calling thread's default device, or with the zero Device clears it.
func (c *Call) SetDefaultDevice(d engine.Device) {
	if d.Given() {
		c.Scope.Internal().Backend(d)
	}
	c.Thread().DefaultDevice = encodeDevice(d)
}
