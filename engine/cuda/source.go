package cuda

import (
	"embed"
	"fmt"
	"strings"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

//go:embed kernels/*.cu
var sources embed.FS

// family is a template for modules.
type family struct {
	// files are in kernels/. The last has the kernels, and names the family.
	files   []string
	kernels []string
	// types are the names by which the files know a variant's dtypes.
	types []string
}

var (
	mapFamily = family{
		[]string{"layout", "pack", "list", "map"}, []string{"map_dense", "map_strided", "map_rows", "map_many"},
		[]string{"Out", "Common", "In0", "In1", "In2", "In3"},
	}
	chainFamily  = family{[]string{"layout", "pack", "chain"}, []string{"chain_dense", "chain_strided"}, nil}
	nestFamily   = family{[]string{"layout", "teams", "pack", "span", "nest"}, []string{"nest"}, nil}
	reduceFamily = family{
		[]string{"layout", "teams", "pack", "fold", "terms", "reduce"}, []string{"reduce_elements", "reduce_partials"},
		[]string{"Out", "In"},
	}
	argReduceFamily = family{[]string{"layout", "teams", "fold", "argreduce"}, []string{"arg_reduce"}, oneType}
	scanFamily      = family{[]string{"layout", "teams", "fold", "scan"}, []string{"scan"}, oneType}
	softmaxFamily   = family{[]string{"layout", "teams", "softmax"}, []string{"softmax", "softmax_gradient", "likelihood_gradient"}, oneType}
	sortFamily      = family{[]string{"layout", "sort"}, []string{"sort_tiles", "sort_merge", "sort_place"}, oneType}
	indexFamily     = family{[]string{"layout", "index"}, []string{"gather", "scatter", "scatter_add", "locate"}, oneType}
	matMulFamily    = family{[]string{"layout", "matmul"}, []string{"matmul"}, oneType}
	windowFamily    = family{[]string{"layout", "slide", "window"}, []string{"unfold", "fold", "max_pool"}, oneType}
	fillFamily      = family{[]string{"layout", "philox", "fill"}, []string{"iota", "draw", "dropout_mask"}, oneType}

	normalizeFamily = family{
		[]string{"layout", "teams", "normalize"},
		[]string{"measure_parts", "normalize", "sum_channels", "normalize_gradient", "sum_columns"}, []string{"E", "P", "V"},
	}
	attentionFamily = family{
		[]string{"warp_product", "philox", "attention"}, []string{"attend", "attend_to_query", "attend_to_keys"}, oneType,
	}
	cellFamily      = family{[]string{"layout", "cell"}, []string{"cell_step", "cell_gradient"}, oneType}
	descentFamily   = family{[]string{"layout", "teams", "list", "descent"}, []string{"adam", "norm_pieces", "norm_items"}, oneType}
	depthwiseFamily = family{
		[]string{"layout", "teams", "slide", "depthwise"}, []string{"depthwise_output", "depthwise_image", "depthwise_weight"}, oneType,
	}

	oneType = []string{"E"}
)

var cTypes = [...]string{
	dtype.None: "void", dtype.Bool: "Bool",
	dtype.Uint8: "u8", dtype.Int8: "i8", dtype.Int16: "i16", dtype.Int32: "i32", dtype.Int64: "i64",
	dtype.Uint16: "u16", dtype.Uint32: "u32", dtype.Uint64: "u64",
	dtype.Float8E4M3FN: "E4M3", dtype.Float8E4M3FNUZ: "E4M3UZ",
	dtype.Float8E5M2: "E5M2", dtype.Float8E5M2FNUZ: "E5M2UZ", dtype.Float8E8M0FNU: "Power",
	dtype.Float16: "Half", dtype.BFloat16: "Brain", dtype.Float32: "float", dtype.Float64: "double",
}

// variant selects one module of a family. No shape is part of it.
type variant struct {
	family *family
	types  [2 + device.MaxInputs]dtype.DType
	// op is a device.Kernel, Fold or Cell, or a number of indices or of features.
	op uint16
	// wide selects 64-bit positions and any rank.
	wide bool
	// text describes a chain or a nest.
	text string
}

func (f *family) variant(op int, wide bool, types ...dtype.DType) variant {
	v := variant{family: f, op: uint16(op), wide: wide}
	copy(v.types[:], types)
	return v
}

func (f *family) name() string { return f.files[len(f.files)-1] }

func sourceFile(name string) string {
	text, err := sources.ReadFile("kernels/" + name + ".cu")
	if err != nil {
		panic(errs.New(errs.Internal, "%v", err))
	}
	return fmt.Sprintf("#line 1 \"%s.cu\"\n%s", name, text)
}

// source returns the text of the variant's module.
func (v variant) source() string {
	if v.family == &mapFamily || v.text != "" {
		return sourceFile("prelude") + sourceFile("math") + v.body()
	}
	return sourceFile("prelude") + v.body()
}

// body is the part of the source that depends on the variant.
func (v variant) body() string {
	if v.family == &complexFamily {
		return complexBody(v)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "#line 1 \"variant\"\nconstexpr bool WIDE = %t;\n", v.wide)
	for i, name := range v.family.types {
		fmt.Fprintf(&text, "using %s = %s;\n", name, cTypes[v.types[i]])
	}
	switch v.family {
	case &mapFamily:
		text.WriteString(formulaSource(device.Kernel(v.op), v.types[1]))
	case &chainFamily, &nestFamily:
	default:
		fmt.Fprintf(&text, "constexpr int OP = %d;\n", v.op)
	}
	for _, name := range v.family.files[:len(v.family.files)-1] {
		text.WriteString(sourceFile(name))
	}
	return text.String() + v.text + sourceFile(v.family.name())
}
