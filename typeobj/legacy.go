package typeobj

import (
	"fmt"
	"strings"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
	"gotensor/metaclass"
)

// tensorType is a legacy type: a dtype on a kind of device, in a layout.
type tensorType struct {
	dtype        dtype.DType
	cuda, sparse bool
	// meta types have names, but no classes.
	meta bool
}

var legacyNames = [...]string{
	dtype.Bool: "BoolTensor", dtype.Uint8: "ByteTensor", dtype.Int8: "CharTensor", dtype.Int16: "ShortTensor", dtype.Int32: "IntTensor",
	dtype.Int64: "LongTensor", dtype.Float16: "HalfTensor", dtype.BFloat16: "BFloat16Tensor", dtype.Float32: "FloatTensor",
	dtype.Float64: "DoubleTensor", dtype.Complex64: "ComplexFloatTensor", dtype.Complex128: "ComplexDoubleTensor",
	dtype.Complex32: "ComplexHalfTensor", dtype.Uint16: "UInt16Tensor", dtype.Uint32: "UInt32Tensor", dtype.Uint64: "UInt64Tensor",
	dtype.Float8E4M3FN: "Float8_e4m3fnTensor", dtype.Float8E4M3FNUZ: "Float8_e4m3fnuzTensor", dtype.Float8E5M2: "Float8_e5m2Tensor",
	dtype.Float8E5M2FNUZ: "Float8_e5m2fnuzTensor", dtype.Float8E8M0FNU: "Float8_e8m0fnuTensor",
}

var (
	typesByClass = map[*cpy.Object]tensorType{}
	classesByKey = map[int32]*cpy.Object{}
)

// key returns the type's number. Each tensor object stores its type's key, so that isinstance can
// compare it in C.
func (t tensorType) key() int32 {
	if t.meta {
		return 0
	}
	key := int32(t.dtype) << 2
	if t.cuda {
		key |= 1
	}
	if t.sparse {
		key |= 2
	}
	return key
}

// path returns the type's name within the package, such as "cuda.sparse.FloatTensor".
func (t tensorType) path() string {
	path := legacyNames[t.dtype]
	if t.sparse {
		path = "sparse." + path
	}
	if t.cuda {
		path = "cuda." + path
	}
	if t.meta {
		path = "meta." + path
	}
	return path
}

func (t tensorType) device() engine.Device {
	if t.cuda {
		return engine.Device{Kind: device.KindCUDA, Index: -1}
	}
	if t.meta {
		return device.Meta
	}
	return device.CPU
}

func typeOf(t *engine.Tensor) tensorType {
	return tensorType{dtype: t.DType(), cuda: t.Device().IsCUDA(), sparse: t.IsSparse(), meta: t.Device().IsMeta()}
}

// TypeName returns a name such as "torch.cuda.FloatTensor". Programs compare it, so it is PyTorch's.
func TypeName(t *engine.Tensor) string { return "torch." + typeOf(t).path() }

func defineLegacyTypes(c *cpy.Call, module *cpy.Object) {
	c.SetAttr(module, "tensortype", metaclass.Create(c))
	var classes []*cpy.Object
	for _, family := range []tensorType{{}, {cuda: true}, {sparse: true}, {cuda: true, sparse: true}} {
		for _, d := range dtype.Reals() {
			if t := (tensorType{dtype: d, cuda: family.cuda, sparse: family.sparse}); d != dtype.Bool || !t.sparse {
				class := t.define(c)
				typesByClass[class], classesByKey[t.key()] = t, class
				classes = append(classes, class)
			}
		}
	}
	c.SetAttr(module, "_legacy_types", c.Tuple(nil, classes...))
}

func (t tensorType) define(c *cpy.Call) *cpy.Object {
	layout, kind := engine.Strided, "dense"
	if t.sparse {
		layout, kind = engine.SparseCOO, "sparse"
	}
	return metaclass.NewType(c, metaclass.Type{
		Name: "gotensor." + t.path(), Key: t.key(),
		Doc:   fmt.Sprintf("The type of %s %s tensors on %s. Calling it makes a Tensor.", kind, t.dtype, t.device()),
		DType: DTypeObject(t.dtype), Layout: LayoutObject(layout), IsCUDA: t.cuda, IsSparse: t.sparse,
	})
}

// typeNamed finds a type by its full name, with either package's prefix. Tensor is the default type.
func typeNamed(name string) (tensorType, bool) {
	root, path, _ := strings.Cut(name, ".")
	if root != "torch" && root != "gotensor" {
		return tensorType{}, false
	}
	// The complex and the limited types have names, but no classes.
	for _, d := range append(dtype.All(), dtype.Limited()...) {
		for _, t := range []tensorType{{}, {cuda: true}, {sparse: true}, {cuda: true, sparse: true}} {
			if t.dtype = d; t.path() == path {
				return t, true
			}
		}
	}
	return defaultType, path == "Tensor"
}

// ConversionTo reads the argument of Tensor.type: a legacy type, its name, or a dtype.
// The layout stays as it is, whatever the type's.
func (c *Call) ConversionTo(v cpy.Value, from *engine.Tensor) engine.Conversion {
	t, found := typesByClass[v.Object]
	name := ""
	switch {
	case found:
	case v.Tag == cpy.DType:
		return engine.Conversion{DType: DTypeOf(v)}
	case v.Object == TensorClass:
		t, found = defaultType, true
	case v.Tag == cpy.Str:
		name = v.Text()
		t, found = typeNamed(name)
	case v.Tag == cpy.Other && v.Object.IsClass():
		name = c.ClassName(v.Object)
	default:
		panic(errs.New(errs.Type, "expected a tensor type, its name or a dtype, got %s", c.Describe(v)))
	}
	if !found {
		panic(errs.New(errs.Value, "%q is not a tensor type, such as \"torch.FloatTensor\"", name))
	}
	if t.device().Kind == from.Device().Kind {
		return engine.Conversion{DType: t.dtype}
	}
	return engine.Conversion{DType: t.dtype, Device: t.device()}
}
