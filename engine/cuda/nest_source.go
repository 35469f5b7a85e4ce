package cuda

import (
	"fmt"
	"strings"

	"gotensor/engine/device"
)

// sharedUnit rounds a kernel's shared memory up, so that nests of like sizes share one module.
const sharedUnit = 8 << 10

// variant returns the module that runs the nest, and notes the dtypes of each stage's numbers.
func (f *nested) variant() variant {
	var text, names strings.Builder
	for i := range f.stages {
		s, private := &f.stages[i], 0
		for k, o := range s.Operands {
			if o.Private != device.NotPrivate {
				private |= 1 << k
			}
		}
		fmt.Fprintf(&names, " X(stage%d)", i)
		fmt.Fprintf(&text, "namespace stage%d {\nconstexpr u32 PRIVATE = %du;\n", i, private)
		if s.Kind == device.ChainStage {
			chain := newChainSource(s.Chain)
			s.numberTypes = chain.numbers
			text.WriteString(chain.text(len(s.loop.Sizes)) + sourceFile("nest_chain"))
		} else {
			fmt.Fprintf(&text, "using In = %s;\nusing Out = %s;\nconstexpr int OP = %d, ROW_AXES = %d;\nconstexpr bool IS_TOTAL = %t;\n",
				cTypes[s.Operands[0].DType], cTypes[s.Operands[1].DType], s.Fold, len(s.loop.Sizes), s.Kind == device.TotalFold)
			text.WriteString(sourceFile("fold") + sourceFile("terms") + sourceFile("nest_fold"))
		}
		text.WriteString("}\n")
	}
	fmt.Fprintf(&text, "#undef STAGES\n#define STAGES(X)%s\nconstexpr int SHARED_WORDS = %d;\n", &names, max(roundUp(f.sharedBytes, sharedUnit)/8, 1))
	v := nestFamily.variant(0, false)
	v.text = text.String()
	return v
}
