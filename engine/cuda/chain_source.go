package cuda

import (
	"fmt"
	"strings"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// chainSource is what kernels/chain.cu needs to know about a chain. It depends on the kernels and
// the dtypes alone: shapes, strides and numbers come with each launch.
type chainSource struct {
	*device.Chain
	formulas, statements strings.Builder
	// values has the dtype of each value so far.
	values []dtype.DType
	// numbers has the dtypes of the constants and parameters, which are the fields of Numbers.
	numbers []dtype.DType
}

// chainVariant returns the module that runs a chain, the dtypes of the numbers that its kernels take, and
// how many axes their layout has room for.
func chainVariant(chain *device.Chain, wide bool) (v variant, numbers []dtype.DType, axes int) {
	s := newChainSource(chain)
	// The other words are faults, count, repeated and rank.
	operands := len(chain.In) + len(chain.Out)
	axes = min(narrowAxes, (parameterWords-operands-len(s.numbers)-4)/(2+operands))
	v = chainFamily.variant(0, wide)
	v.text = s.text(axes)
	return v, s.numbers, axes
}

func newChainSource(chain *device.Chain) *chainSource {
	s := &chainSource{Chain: chain}
	for i, in := range chain.In {
		s.define(in.DType, fmt.Sprint("in.at", i))
	}
	for i := range chain.Links {
		s.define(chain.Links[i].Result, s.link(&chain.Links[i]))
	}
	return s
}

func (s *chainSource) text(axes int) string {
	var inputs, outputs, fields strings.Builder
	for i, in := range s.In {
		fmt.Fprintf(&inputs, " X(%d, %s)", i, cTypes[in.DType])
	}
	var results []string
	for i, out := range s.Out {
		fmt.Fprintf(&outputs, " X(%d, %s)", len(s.In)+i, cTypes[out.DType])
		results = append(results, fmt.Sprint("v", out.Value))
	}
	for i, d := range s.numbers {
		fmt.Fprintf(&fields, "  Word<%s> at%d;\n", cTypes[d], i)
	}
	return fmt.Sprintf(`#undef INPUTS
#undef OUTPUTS
#define INPUTS(X)%s
#define OUTPUTS(X)%s
constexpr int OPERANDS = %d, CHAIN_AXES = %d;
struct Numbers {
%s  Global<Fault> faults;
};
%stemplate <class Out, class In> DEVICE Out evaluate(const In& in, const Numbers& numbers) {
%s  return {%s};
}
`, &inputs, &outputs, len(s.In)+len(s.Out), axes, &fields, &s.formulas, &s.statements, strings.Join(results, ", "))
}

// define adds the next value.
func (s *chainSource) define(d dtype.DType, expression string) {
	fmt.Fprintf(&s.statements, "  [[maybe_unused]] %s v%d = %s;\n", cTypes[d], len(s.values), expression)
	s.values = append(s.values, d)
}

// number adds a number, and returns its expression.
func (s *chainSource) number(d dtype.DType) string {
	s.numbers = append(s.numbers, d)
	return fmt.Sprintf("numbers.at%d.value", len(s.numbers)-1)
}

// as returns the expression of a value in a dtype.
func (s *chainSource) as(value int, d dtype.DType) string {
	if s.values[value] == d {
		return fmt.Sprint("v", value)
	}
	return fmt.Sprintf("to<%s>(v%d)", cTypes[d], value)
}

// link returns the expression of a link's result, which rounds wherever a Map does.
func (s *chainSource) link(l *device.Link) string {
	if l.Kernel == device.KernelCopy {
		if l.In[0].Constant.Given() {
			return s.number(l.Result)
		}
		return s.as(l.In[0].Value, l.Result)
	}
	var arguments [device.MaxInputs + device.MaxParams]string
	for i := range arguments {
		arguments[i] = "0"
	}
	for i, in := range l.In {
		if in.Constant.Given() {
			arguments[i] = s.number(l.Common.Compute())
		} else {
			arguments[i] = "widen(" + s.as(in.Value, l.Common) + ")"
		}
	}
	for i := range l.Params {
		arguments[device.MaxInputs+i] = s.number(l.Common.Compute())
	}
	name := fmt.Sprint("link", len(s.values))
	fmt.Fprintf(&s.formulas, "namespace %s {\nusing Common = %s;\n%s}\n", name, cTypes[l.Common], formulaSource(l.Kernel, l.Common))
	result := fmt.Sprintf("%s::formula(%s, numbers.faults)", name, strings.Join(arguments[:], ", "))
	if !expressions[l.Kernel].predicate {
		result = fmt.Sprintf("to<%s>(%s)", cTypes[l.Common], result)
	}
	return fmt.Sprintf("to<%s>(%s)", cTypes[l.Result], result)
}
