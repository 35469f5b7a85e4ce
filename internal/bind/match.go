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

// standardName returns a parameter's name for one of the others that PyTorch accepts, most of them NumPy's.
func standardName(keyword string) string {
	switch keyword {
	case "input", "x", "a", "x1", "tensor":
		return "self"
	case "x2", "scalar2":
		return "other"
	case "axis":
		return "dim"
	case "axis0":
		return "dim0"
	case "axis1":
		return "dim1"
	case "keepdims":
		return "keepdim"
	case "from_":
		return "from"
	case "split_size_or_sections":
		return "split_size"
	case "scalar1":
		return "tensor"
	case "element":
		return "elements"
	case "test_element":
		return "test_elements"
	}
	return keyword
}

// match assigns the arguments to an overload's parameters.
func (c *call) match(o *overload, takesOut bool) verdict {
	c.overload, c.outs.Tag, c.intRoom, c.tensorRoom = o, cpy.None, c.intRoom[:0], c.tensorRoom[:0]
	count := c.Positional()
	if count >= o.leastPlain && count <= o.mostPlain && c.Keywords() == 0 && c.takePlain(o, count) {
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
	positional := c.Items(c.ArgsFrom(0))
	for i, at := range o.order[:count] {
		c.args[at].Set(&positional[i])
		given |= 1 << at
	}
	if spread {
		c.args[o.order[o.spreadsAt]].Set(new(c.ArgsFrom(o.spreadsAt)))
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
		} else if v := c.args[i]; !p.plain.has(v.Tag) && !p.accepts(c, v, p) {
			c.culprit = i
			return wrongType
		}
	}
	return fits
}

// takePlain is the short way of match for the commonest call, whose arguments are positional and
// fit by their tags alone.
func (c *call) takePlain(o *overload, count int) bool {
	given := c.Items(c.ArgsFrom(0))
	for i := range given {
		v := &given[i]
		if !o.params[i].plain.has(v.Tag) {
			return false
		}
		c.args[i].Set(v)
	}
	for i := count; i < len(o.params); i++ {
		c.args[i] = o.params[i].fallback
	}
	return true
}

func (o *overload) find(keyword string) int {
	for range 2 {
		for i := range o.params {
			if o.params[i].Name == keyword {
				return i
			}
		}
		keyword = standardName(keyword)
	}
	return -1
}

// tagSet has a bit for each tag.
type tagSet uint32

func (set tagSet) has(tag cpy.Tag) bool { return set>>tag&1 != 0 }

// plainTags returns the tags that a parameter accepts whatever the value.
func plainTags(p signature.Param) tagSet {
	const numbers = 1<<cpy.Int | 1<<cpy.Float
	set := map[signature.Type]tagSet{
		signature.Tensor: 1 << cpy.Tensor, signature.Operand: 1<<cpy.Tensor | numbers, signature.Scalar: numbers,
		signature.Float: numbers, signature.Int: 1 << cpy.Int, signature.Bool: 1 << cpy.Bool, signature.Object: ^tagSet(0),
	}[p.Type]
	if p.Type == signature.Ints && p.Repeat > 0 {
		set |= 1 << cpy.Int
	}
	if p.Optional {
		set |= 1 << cpy.None
	}
	return set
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
