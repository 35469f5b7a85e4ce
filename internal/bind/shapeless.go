package bind

import (
	"strings"

	"gotensor/engine/errs"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(shapelessEntries) }

// shapelessClass is the class of the tensors that a lazy module hasn't given a shape yet.
// It is nil until there is one, so that other programs' calls pay for no search.
var shapelessClass *cpy.Object

var shapelessEntries = []entry{
	{
		forms: function, signature: "_refuse_as_shapeless(Object cls) -> None",
		doc: "Has operators refuse the instances of a class, which they would take as empty.",
		run: func(c *call) {
			if shapelessClass == nil && c.object(0).IsClass() {
				shapelessClass = c.object(0).Keep()
			}
		},
	},
}

// refuseShapeless lets them into queries and private functions only. Their class itself decides
// which of their methods may be called.
func (set *overloads) refuseShapeless(c *call) {
	special := strings.HasPrefix(set.name, "__")
	if !special && (strings.HasPrefix(set.name, "_") || strings.HasPrefix(set.name, "is_")) {
		return
	}
	for i := range c.Positional() + c.Keywords() {
		if (i > 0 || !set.hasReceiver || special) && c.holdsShapeless(c.Arg(i)) {
			panic(errs.New(errs.Value, "a tensor has no shape yet: call its lazy module once before using it"))
		}
	}
}

func (c *call) holdsShapeless(v cpy.Value) bool {
	for i := 0; v.IsSequence() && i < v.Len(); i++ {
		if isShapeless(c.Item(v, i)) {
			return true
		}
	}
	return isShapeless(v)
}

func isShapeless(v cpy.Value) bool {
	return v.Tag == cpy.Tensor && v.Object.Class() != typeobj.TensorClass && v.Object.Class().IsSubclass(shapelessClass)
}
