package bind

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"gotensor/engine/dtype"
	"gotensor/internal/cpy"
	"gotensor/internal/signature"
	"gotensor/typeobj"
)

// verdict says whether the arguments fit an overload. Where they don't, call.culprit says more.
type verdict uint8

const (
	fits           verdict = iota
	tooMany                // positional arguments
	unknownKeyword         // the culprit is the keyword's position
	repeated               // the culprit is a parameter, as in those below
	missing
	wrongType
)

// keywordAliases are the other names that PyTorch accepts for a parameter, most of them NumPy's.
var keywordAliases = map[string]string{
	"input": "self", "x": "self", "a": "self", "x1": "self", "x2": "other", "axis": "dim", "keepdims": "keepdim",
	"axis0": "dim0", "axis1": "dim1", "from_": "from", "split_size_or_sections": "split_size",
	"tensor": "self", "test_element": "test_elements",
}

// match assigns the arguments to an overload's parameters.
func (c *call) match(o *overload, takesOut bool) verdict {
	c.overload, c.outs.Tag, c.intRoom, c.tensorRoom = o, cpy.None, c.intRoom[:0], c.tensorRoom[:0]
	count := c.Positional()
	if o.allTensors && count == len(o.params) && c.Keywords() == 0 && c.takeTensors(count) {
		return fits
	}
	var given uint32
	spread := o.spreadsAt >= 0 && count > o.spreadsAt && !c.Arg(o.spreadsAt).IsSequence()
	if spread {
		count = o.spreadsAt + 1
	}
	if count > len(o.order) {
		return tooMany
	}
	for i, at := range o.order[:count] {
		c.args[at], given = c.Arg(i), given|1<<at
	}
	if spread {
		c.args[o.order[o.spreadsAt]] = c.ArgsFrom(o.spreadsAt)
	}
	for i := range c.Keywords() {
		name, value := c.Keyword(i)
		switch c.culprit = o.find(name); {
		case name == "out" && takesOut && o.runOut != nil && c.acceptsOuts(value):
			c.outs = value
		case c.culprit < 0:
			c.culprit = i
			return unknownKeyword
		case given&(1<<c.culprit) != 0:
			return repeated
		default:
			c.args[c.culprit], given = value, given|1<<c.culprit
		}
	}
	if absent := o.required &^ given; absent != 0 {
		c.culprit = bits.TrailingZeros32(absent)
		return missing
	}
	for i := range o.params {
		p := &o.params[i]
		if given&(1<<i) == 0 {
			c.args[i] = p.fallback
		} else if v := c.args[i]; (v.Tag != cpy.None || !p.Optional) && !p.accepts(c, v, p) {
			c.culprit = i
			return wrongType
		}
	}
	return fits
}

// takeTensors is the short way of match for the commonest call, which passes only tensors.
func (c *call) takeTensors(count int) bool {
	for i := range count {
		if c.args[i] = c.Arg(i); c.args[i].Tag != cpy.Tensor {
			return false
		}
	}
	return true
}

func (o *overload) find(keyword string) int {
	named := func(p signature.Param) bool { return p.Name == keyword }
	at := slices.IndexFunc(o.Params, named)
	if at < 0 {
		keyword = keywordAliases[keyword]
		at = slices.IndexFunc(o.Params, named)
	}
	return at
}

func (c *call) acceptsOuts(v cpy.Value) bool {
	if results := len(c.overload.Results); results > 1 && v.Tag != cpy.None {
		return v.Len() == results && areTensors(c, v, nil)
	}
	return v.Tag == cpy.Tensor || v.Tag == cpy.None
}

var acceptors = map[signature.Type]func(*call, cpy.Value, *param) bool{
	signature.Tensor:  hasTag(cpy.Tensor),
	signature.Operand: isOperand,
	signature.Tensors: areTensors,
	signature.Scalar:  isScalar,
	signature.Float:   isReal,
	signature.Int:     func(c *call, v cpy.Value, _ *param) bool { return v.Tag == cpy.Int || c.IsInt(v) },
	signature.Floats:  areFloats,
	signature.Ints:    areInts,
	signature.Bool:    func(c *call, v cpy.Value, _ *param) bool { return c.Plain(v).Tag == cpy.Bool },
	signature.Str:     hasTag(cpy.Str),
	signature.DType:   func(_ *call, v cpy.Value, _ *param) bool { return typeobj.DTypeOf(v) != dtype.None },
	signature.Device: func(_ *call, v cpy.Value, _ *param) bool {
		return v.Tag == cpy.Device || v.Tag == cpy.Str || v.Tag == cpy.Int
	},
	signature.Layout:       hasTag(cpy.Layout),
	signature.MemoryFormat: hasTag(cpy.MemoryFormat),
	signature.Generator:    hasTag(cpy.Generator),
	signature.Storage:      hasTag(cpy.Storage),
	signature.Node:         hasTag(cpy.Node),
	signature.Object:       func(*call, cpy.Value, *param) bool { return true },
}

func hasTag(tag cpy.Tag) func(*call, cpy.Value, *param) bool {
	return func(_ *call, v cpy.Value, _ *param) bool { return v.Tag == tag }
}

// isOperand accepts a tensor or a number, and for Python's operators also a NumPy array.
func isOperand(c *call, v cpy.Value, _ *param) bool {
	return v.Tag == cpy.Tensor || typeobj.IsNumber(c.Plain(v)) || c.overload.forms&operator != 0 && c.IsArray(v)
}

func areTensors(c *call, v cpy.Value, _ *param) bool {
	for i := 0; v.IsSequence() && i < v.Len(); i++ {
		if c.Item(v, i).Tag != cpy.Tensor {
			return false
		}
	}
	return v.IsSequence()
}

// isScalar accepts a number, or a 0-dim tensor unless that would cut its gradient off.
func isScalar(c *call, v cpy.Value, _ *param) bool {
	if v.Tag == cpy.Tensor {
		t := c.Tensor(v)
		return t.Rank() == 0 && !c.scope.Tracks(t)
	}
	return typeobj.IsNumber(c.Plain(v))
}

func isReal(c *call, v cpy.Value, _ *param) bool {
	if v.Tag == cpy.Tensor && c.Tensor(v).DType().IsComplex() {
		return false
	}
	return isScalar(c, v, nil) && c.Plain(v).Tag != cpy.Complex
}

func areFloats(c *call, v cpy.Value, _ *param) bool {
	for i := 0; v.IsSequence() && i < v.Len(); i++ {
		if !isReal(c, c.Item(v, i), nil) {
			return false
		}
	}
	return v.IsSequence()
}

func areInts(c *call, v cpy.Value, p *param) bool {
	if v.IsSequence() {
		return c.AreInts(v)
	}
	return p.Repeat > 0 && c.IsInt(v)
}

// explain puts the verdict on the overload just matched into words.
func (c *call) explain(v verdict) string {
	if v == tooMany {
		return "there are too many positional arguments"
	}
	if v == unknownKeyword {
		name, _ := c.Keyword(c.culprit)
		return fmt.Sprintf("the keyword %q is unknown here, or of the wrong type", name)
	}
	name := c.overload.params[c.culprit].Name
	if name == "self" {
		name = "input"
	}
	switch v {
	case repeated:
		return name + " is given twice"
	case missing:
		return name + " is missing"
	default:
		return name + " can't be " + c.describe(c.args[c.culprit])
	}
}

// describe names an argument's type, and for a sequence the types of its items.
func (c *call) describe(v cpy.Value) string {
	var kinds []string
	for i := 0; v.IsSequence() && i < min(v.Len(), 100); i++ {
		if kind := c.Describe(c.Item(v, i)); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	if kinds == nil {
		return c.Describe(v)
	}
	return c.Describe(v) + "[" + strings.Join(kinds, " | ") + "]"
}
