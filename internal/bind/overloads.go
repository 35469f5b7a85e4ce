package bind

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"gotensor/engine/errs"
	"gotensor/internal/cpy"
	"gotensor/internal/signature"
	"gotensor/typeobj"
)

// overloads is all that one name can mean in one place. The first that fits a call runs.
type overloads struct {
	name        string
	hasReceiver bool
	entries     []*entry
	// parsed is filled on the first call, which keeps the import quick.
	parsed []*overload
}

type overload struct {
	*entry
	signature.Signature
	params []param
	// order lists the parameters that positional arguments fill, with a receiver's first.
	order []int
	// spreadsAt is the position from which separate ints stand for the last of those, or -1.
	spreadsAt int
	// required has a bit for each parameter without a default.
	required uint32
	// From leastPlain to mostPlain positional arguments fill the first parameters, and leave none missing.
	leastPlain, mostPlain int
	resultType            *cpy.Object
}

type param struct {
	signature.Param
	accepts  func(c *call, v cpy.Value, p *param) bool
	plain    tagSet
	fallback cpy.Value
}

func (set *overloads) parse() {
	for _, e := range set.entries {
		sig, err := signature.Parse(e.signature)
		if err != nil {
			panic(errs.New(errs.Internal, "%v", err))
		}
		o := &overload{entry: e, Signature: sig, spreadsAt: -1}
		for i, p := range sig.Params {
			o.params = append(o.params, param{p, acceptors[p.Type], plainTags(p), defaultValue(p)})
			if p.Default == "" {
				o.required |= 1 << i
			}
			if set.hasReceiver && p.Name == "self" {
				o.order = slices.Insert(o.order, 0, i)
			} else if !p.KeywordOnly {
				o.order = append(o.order, i)
			}
		}
		o.leastPlain = bits.Len32(o.required)
		for o.mostPlain < len(o.order) && o.order[o.mostPlain] == o.mostPlain {
			o.mostPlain++
		}
		first := 0
		if set.hasReceiver {
			first = 1
		}
		if signature.Spreads(sig.Params[first:]) {
			o.spreadsAt, o.mostPlain = first, min(o.mostPlain, first)
		}
		set.parsed = append(set.parsed, o)
	}
}

func defaultValue(p signature.Param) cpy.Value {
	switch text := p.Default; {
	case text == "True" || text == "False":
		return cpy.BoolValue(text == "True")
	case text == "[]":
		return cpy.Value{Tag: cpy.List}
	case strings.HasPrefix(text, `"`):
		return cpy.StrValue(text[1 : len(text)-1])
	case p.Type == signature.MemoryFormat && text == "contiguous_format":
		return cpy.StrValue(text)
	}
	if whole, err := strconv.ParseInt(p.Default, 10, 64); err == nil {
		return cpy.IntValue(whole)
	}
	if fractional, err := strconv.ParseFloat(p.Default, 64); err == nil {
		return cpy.FloatValue(fractional)
	}
	return cpy.Value{Tag: cpy.None}
}

// call runs the first overload that the arguments fit.
func (set *overloads) call(from *typeobj.Call) {
	if set.parsed == nil {
		set.parse()
	}
	c := callFor(from)
	c.scope.Internal().SetFlops(c.Thread().FlopCounts())
	for _, o := range set.parsed {
		if c.match(o, !set.hasReceiver) != fits {
			continue
		}
		if c.outs.Tag != cpy.None {
			o.runOut(c)
			return
		}
		if o.autocast != (precisions{}) && c.Thread().Autocast != [2]uint8{} {
			c.chooseCasts()
		}
		o.run(c)
		return
	}
	if set.entries[0].forms&operator != 0 && c.Positional() == 2 {
		c.Return(cpy.NotImplemented)
		return
	}
	panic(set.mismatch(c))
}

// registerSetter returns the entry number of a property's setter, or -1 if it has none.
func (set *overloads) registerSetter() int {
	setter := set.entries[0].set
	if setter == nil {
		return -1
	}
	return typeobj.Register(set.name, func(from *typeobj.Call) {
		c := callFor(from)
		c.args[0], c.args[1] = c.Arg(0), c.Arg(1)
		if c.args[0].Tag != cpy.Tensor {
			panic(errs.New(errs.Type, "the tensor was not initialised"))
		}
		setter(c)
		typeobj.Refresh(c.tensor(0))
	})
}

// shown returns a signature as it is called under this name.
func (set *overloads) shown(e *entry) string {
	_, text, _ := strings.Cut(e.signature, "(")
	if !set.hasReceiver {
		return set.name + "(" + strings.Replace(text, " self", " input", 1)
	}
	for _, self := range []string{"Tensor self, ", "Operand self, ", "Tensor self"} {
		text = strings.Replace(text, self, "", 1)
	}
	return set.name + "(" + text
}

func (set *overloads) doc() string {
	paragraphs := make([]string, len(set.entries))
	for i, e := range set.entries {
		paragraphs[i] = set.shown(e) + "\n\n" + e.doc
	}
	return strings.Join(paragraphs, "\n\n")
}

// mismatch explains why no overload fits.
func (set *overloads) mismatch(c *call) error {
	var given []string
	for i := range c.Positional() {
		if i > 0 || !set.hasReceiver {
			given = append(given, c.describe(c.Arg(i)))
		}
	}
	for i := range c.Keywords() {
		name, value := c.Keyword(i)
		given = append(given, name+"="+c.describe(value))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "got (%s), but expected", strings.Join(given, ", "))
	for _, o := range set.parsed {
		fmt.Fprintf(&text, "\n  %s\n      %s", set.shown(o.entry), c.explain(c.match(o, !set.hasReceiver)))
	}
	return errs.New(errs.Type, "%s", text.String()).With(errs.NoOverload)
}
