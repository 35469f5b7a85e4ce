package bind

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops"
	"gotensor/engine/strides"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(syntaxEntries) }

// syntaxEntries give tensors Python's operators and conversions.
var syntaxEntries = []entry{
	{forms: method | operator, signature: "__add__(Tensor self, Operand other) -> Tensor", doc: "self + other", run: binary(plain(ops.Add))},
	{forms: method | operator, signature: "__radd__(Tensor self, Operand other) -> Tensor", doc: "other + self", run: reflected(plain(ops.Add))},
	{forms: method | operator, signature: "__iadd__(Tensor self, Operand other) -> Tensor", doc: "self += other", run: inPlace(plain(ops.AddInPlace))},
	{forms: method | operator, signature: "__sub__(Tensor self, Operand other) -> Tensor", doc: "self - other", run: binary(plain(ops.Sub))},
	{forms: method | operator, signature: "__rsub__(Tensor self, Operand other) -> Tensor", doc: "other - self", run: binary(plain(ops.Rsub))},
	{forms: method | operator, signature: "__isub__(Tensor self, Operand other) -> Tensor", doc: "self -= other", run: inPlace(plain(ops.SubInPlace))},
	{forms: method | operator, signature: "__mul__(Tensor self, Operand other) -> Tensor", doc: "self * other", run: binary(ops.Mul)},
	{forms: method | operator, signature: "__rmul__(Tensor self, Operand other) -> Tensor", doc: "other * self", run: reflected(ops.Mul)},
	{forms: method | operator, signature: "__imul__(Tensor self, Operand other) -> Tensor", doc: "self *= other", run: inPlace(ops.MulInPlace)},
	{forms: method | operator, signature: "__truediv__(Tensor self, Operand other) -> Tensor", aliases: "__div__", doc: "self / other", run: divide},
	{forms: method | operator, signature: "__rtruediv__(Tensor self, Operand other) -> Tensor", autocast: precisions{onCUDA: full}, aliases: "__rdiv__", doc: "other / self", run: divideReflected},
	{forms: method | operator, signature: "__itruediv__(Tensor self, Operand other) -> Tensor", aliases: "__idiv__", doc: "self /= other", run: inPlace(ops.DivInPlace)},
	{forms: method | operator, signature: "__floordiv__(Tensor self, Operand other) -> Tensor", doc: "self // other", run: binary(ops.FloorDivide)},
	{forms: method | operator, signature: "__rfloordiv__(Tensor self, Operand other) -> Tensor", doc: "other // self", run: reflected(ops.FloorDivide)},
	{forms: method | operator, signature: "__ifloordiv__(Tensor self, Operand other) -> Tensor", doc: "self //= other", run: inPlace(ops.FloorDivideInPlace)},
	{forms: method | operator, signature: "__mod__(Tensor self, Operand other) -> Tensor", doc: "self % other", run: binary(ops.Remainder)},
	{forms: method | operator, signature: "__rmod__(Tensor self, Operand other) -> Tensor", doc: "other % self", run: reflected(ops.Remainder)},
	{forms: method | operator, signature: "__imod__(Tensor self, Operand other) -> Tensor", doc: "self %= other", run: inPlace(ops.RemainderInPlace)},
	{forms: method | operator, signature: "__pow__(Tensor self, Operand other) -> Tensor", autocast: precisions{onCUDA: full}, doc: "self ** other", run: binary(ops.Pow)},
	{forms: method | operator, signature: "__rpow__(Tensor self, Operand other) -> Tensor", autocast: precisions{onCUDA: full}, doc: "other ** self", run: reflected(ops.Pow)},
	{forms: method | operator, signature: "__ipow__(Tensor self, Operand other) -> Tensor", doc: "self **= other", run: inPlace(ops.PowInPlace)},
	{forms: method | operator, signature: "__and__(Tensor self, Operand other) -> Tensor", doc: "self & other", run: binary(ops.BitwiseAnd)},
	{forms: method | operator, signature: "__rand__(Tensor self, Operand other) -> Tensor", doc: "other & self", run: reflected(ops.BitwiseAnd)},
	{forms: method | operator, signature: "__iand__(Tensor self, Operand other) -> Tensor", doc: "self &= other", run: inPlace(ops.BitwiseAndInPlace)},
	{forms: method | operator, signature: "__or__(Tensor self, Operand other) -> Tensor", doc: "self | other", run: binary(ops.BitwiseOr)},
	{forms: method | operator, signature: "__ror__(Tensor self, Operand other) -> Tensor", doc: "other | self", run: reflected(ops.BitwiseOr)},
	{forms: method | operator, signature: "__ior__(Tensor self, Operand other) -> Tensor", doc: "self |= other", run: inPlace(ops.BitwiseOrInPlace)},
	{forms: method | operator, signature: "__xor__(Tensor self, Operand other) -> Tensor", doc: "self ^ other", run: binary(ops.BitwiseXor)},
	{forms: method | operator, signature: "__rxor__(Tensor self, Operand other) -> Tensor", doc: "other ^ self", run: reflected(ops.BitwiseXor)},
	{forms: method | operator, signature: "__ixor__(Tensor self, Operand other) -> Tensor", doc: "self ^= other", run: inPlace(ops.BitwiseXorInPlace)},
	{forms: method | operator, signature: "__lshift__(Tensor self, Operand other) -> Tensor", doc: "self << other", run: binary(ops.BitwiseLeftShift)},
	{forms: method | operator, signature: "__rlshift__(Tensor self, Operand other) -> Tensor", doc: "other << self", run: reflected(ops.BitwiseLeftShift)},
	{forms: method | operator, signature: "__ilshift__(Tensor self, Operand other) -> Tensor", doc: "self <<= other", run: inPlace(ops.BitwiseLeftShiftInPlace)},
	{forms: method | operator, signature: "__rshift__(Tensor self, Operand other) -> Tensor", doc: "self >> other", run: binary(ops.BitwiseRightShift)},
	{forms: method | operator, signature: "__rrshift__(Tensor self, Operand other) -> Tensor", doc: "other >> self", run: reflected(ops.BitwiseRightShift)},
	{forms: method | operator, signature: "__irshift__(Tensor self, Operand other) -> Tensor", doc: "self >>= other", run: inPlace(ops.BitwiseRightShiftInPlace)},
	{forms: method | operator, signature: "__matmul__(Tensor self, Operand other) -> Tensor", autocast: precisions{onCPU: lowered, onCUDA: lowered}, doc: "self @ other", run: binary(ops.Matmul)},
	{forms: method | operator, signature: "__rmatmul__(Tensor self, Operand other) -> Tensor", autocast: precisions{onCPU: lowered, onCUDA: lowered}, doc: "other @ self", run: reflected(ops.Matmul)},
	{forms: method | operator, signature: "__eq__(Tensor self, Operand other) -> Tensor", doc: "self == other", run: binary(ops.Eq)},
	{forms: method | operator, signature: "__ne__(Tensor self, Operand other) -> Tensor", doc: "self != other", run: binary(ops.Ne)},
	{forms: method | operator, signature: "__lt__(Tensor self, Operand other) -> Tensor", doc: "self < other", run: binary(ops.Lt)},
	{forms: method | operator, signature: "__le__(Tensor self, Operand other) -> Tensor", doc: "self <= other", run: binary(ops.Le)},
	{forms: method | operator, signature: "__gt__(Tensor self, Operand other) -> Tensor", doc: "self > other", run: binary(ops.Gt)},
	{forms: method | operator, signature: "__ge__(Tensor self, Operand other) -> Tensor", doc: "self >= other", run: binary(ops.Ge)},
	{forms: method, signature: "__neg__(Tensor self) -> Tensor", doc: "-self", run: unary(ops.Neg)},
	{forms: method, signature: "__abs__(Tensor self) -> Tensor", doc: "abs(self)", run: unary(ops.Abs)},
	{forms: method, signature: "__pos__(Tensor self) -> Tensor", doc: "+self", run: (*call).returnSelf},
	{forms: method, signature: "__invert__(Tensor self) -> Tensor", doc: "~self", run: invert},
	{
		forms: method, signature: "__len__(Tensor self) -> int",
		doc: "The size of the first dimension.",
		run: length,
	},
	{
		forms: method, signature: "__bool__(Tensor self) -> bool",
		doc: "Whether the one element is not zero.",
		run: truth,
	},
	{
		forms: function | method, signature: "is_nonzero(Tensor self) -> bool",
		doc: "Whether the one element is not zero.",
		run: truth,
	},
	{
		forms: method, signature: "__float__(Tensor self) -> float",
		doc: "The one element as a float.",
		run: func(c *call) { c.returnScalar(dtype.Float(c.onlyReal().Float())) },
	},
	{
		forms: method, signature: "__int__(Tensor self) -> int",
		doc: "The one element as an int.",
		run: func(c *call) { c.Return(c.Invoke(cpy.IntClass, c.Number(c.ValueOf(c.onlyReal())))) },
	},
	{
		forms: method, signature: "__complex__(Tensor self) -> builtins.complex",
		doc: "The one element as a complex.",
		run: func(c *call) { c.returnScalar(dtype.Complex(c.onlyElement().Complex())) },
	},
	{
		forms: method, signature: "__index__(Tensor self) -> int",
		doc: "The one element of an integer tensor.",
		run: asIndex,
	},
}

type binaryOperator = func(s *engine.Scope, a, b *engine.Tensor) *engine.Tensor

func binary(op binaryOperator) func(*call) {
	return func(c *call) {
		self, other := c.withOther(c.tensor(0))
		c.returnTensor(op(c.scope, self, other))
	}
}

func reflected(op binaryOperator) func(*call) {
	return func(c *call) {
		self, other := c.withOther(c.tensor(0))
		c.returnTensor(op(c.scope, other, self))
	}
}

// inPlace declines an array, as PyTorch does. Python then binds the name to a new tensor.
func inPlace(op binaryOperator) func(*call) {
	return func(c *call) {
		if c.IsArray(c.args[1]) {
			c.Return(cpy.NotImplemented)
			return
		}
		c.returnTensor(op(c.scope, c.tensor(0), c.tensor(1)))
	}
}

// withOther returns an operator's operands. Beside an array, PyTorch's dtype follows NumPy's rules.
func (c *call) withOther(self *engine.Tensor) (_, other *engine.Tensor) {
	if !c.IsArray(c.args[1]) {
		return self, c.tensor(1)
	}
	other = c.ReadArray(c.args[1])
	d := typeobj.PromoteAsNumPy(self.DType(), other.DType())
	return c.scope.Cast(self, d), c.scope.Cast(other, d)
}

func divide(c *call) {
	self, other := c.withOther(c.tensor(0))
	if c.IsArray(c.args[1]) && !self.DType().IsInexact() {
		self, other = c.scope.Cast(self, dtype.Float64), c.scope.Cast(other, dtype.Float64)
	}
	c.returnTensor(ops.Div(c.scope, self, other))
}

// plain fixes an operator's alpha at 1.
func plain(op func(s *engine.Scope, a, b *engine.Tensor, alpha dtype.Scalar) *engine.Tensor) binaryOperator {
	return func(s *engine.Scope, a, b *engine.Tensor) *engine.Tensor { return op(s, a, b, dtype.Int(1)) }
}

// divideReflected divides other by self as PyTorch does, which rounds twice.
func divideReflected(c *call) {
	reciprocal, other := c.withOther(ops.Reciprocal(c.scope, c.tensor(0)))
	c.returnTensor(ops.Mul(c.scope, reciprocal, other))
}

func unary(op func(*engine.Scope, *engine.Tensor) *engine.Tensor) func(*call) {
	return func(c *call) { c.returnTensor(op(c.scope, c.tensor(0))) }
}

func invert(c *call) {
	if d := c.tensor(0).DType(); d.IsInexact() {
		panic(errs.New(errs.Type, "~ needs an integer or bool tensor, got %s", d))
	}
	c.returnTensor(ops.BitwiseNot(c.scope, c.tensor(0)))
}

func length(c *call) {
	if c.tensor(0).Rank() == 0 {
		panic(errs.New(errs.Type, "a 0-dim tensor has no length"))
	}
	c.returnInt(c.tensor(0).Size(0))
}

func truth(c *call) {
	if t := c.tensor(0); t.Numel() != 1 {
		panic(errs.New(errs.Runtime, "the truth of a tensor of shape %s is ambiguous: use any() or all()", strides.Format(t.Shape())))
	}
	c.returnBool(c.scope.Item(c.tensor(0)).Bool())
}

func (c *call) onlyElement() dtype.Scalar {
	if t := c.tensor(0); t.Numel() != 1 {
		panic(errs.New(errs.Value, "only a tensor with one element is a number, got shape %s", strides.Format(t.Shape())))
	}
	return c.scope.Item(c.tensor(0))
}

func (c *call) onlyReal() dtype.Scalar {
	value := c.onlyElement()
	if !value.DType().IsComplex() {
		return value
	}
	if imag(value.Complex()) != 0 {
		panic(errs.New(errs.Runtime, "the complex number %s is not a real one", value))
	}
	return dtype.Float(value.Float())
}

func asIndex(c *call) {
	t := c.tensor(0)
	if t.Numel() != 1 || t.DType().IsInexact() {
		panic(errs.New(errs.Type, "only an integer tensor with one element is an index, got %s %s", t.DType(), strides.Format(t.Shape())))
	}
	if t.DType() == dtype.Uint64 {
		c.returnScalar(c.scope.Item(t))
		return
	}
	c.returnInt(int(c.scope.Item(t).Int()))
}
