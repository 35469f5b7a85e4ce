// Package signature reads the signatures that the operator schema and the Python binding share:
//
//	sum.dim(Tensor self, int[1]? dim, bool keepdim=False, *, DType? dtype=None) -> Tensor
package signature

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Type is the type of a parameter or a result, without its "?" and its list length.
type Type string

// The types. A result may also be any Python annotation, such as "ndarray".
const (
	Tensor       Type = "Tensor"
	Operand      Type = "Operand" // a tensor or a number
	Tensors      Type = "Tensor[]"
	Scalar       Type = "Scalar"
	Int          Type = "int"
	Ints         Type = "int[]"
	Float        Type = "float"
	Floats       Type = "float[]"
	Bool         Type = "bool"
	Str          Type = "str"
	DType        Type = "DType"
	Device       Type = "Device"
	Layout       Type = "Layout"
	MemoryFormat Type = "MemoryFormat"
	Generator    Type = "Generator"
	Storage      Type = "Storage"
	Node         Type = "Node"
	Object       Type = "Object"  // any Python object
	Options      Type = "Options" // the keyword arguments that every factory takes
)

// Param is a parameter, or a result.
type Param struct {
	Name string
	Type Type
	// Repeat is the N of int[N]: a single int is accepted, and stands for N copies.
	Repeat int
	// Optional means that None is accepted.
	Optional    bool
	KeywordOnly bool
	// Default is the Python text of the default value, or "" if the argument is required.
	Default string
}

// Signature is one overload of a function.
type Signature struct {
	Name string
	// Overload tells apart the signatures that share a name.
	Overload string
	Params   []Param
	Results  []Param
}

var repeated = regexp.MustCompile(`^int\[(\d)\]$`)

// Parse reads a signature. A default value can't hold a comma followed by a space.
func Parse(text string) (Signature, error) {
	var sig Signature
	head, results, hasResults := strings.Cut(text, ") -> ")
	name, params, hasParams := strings.Cut(head, "(")
	if !hasResults || !hasParams {
		return sig, fmt.Errorf("signature %q is not of the form name(parameters) -> result", text)
	}
	sig.Name, sig.Overload, _ = strings.Cut(name, ".")
	sig.Params = parseList(params)
	for _, p := range sig.Params {
		if p.Name == "" {
			return sig, fmt.Errorf("parameter %q of %s needs a type and a name", p.Type, name)
		}
	}
	if tuple, ok := strings.CutPrefix(results, "("); ok {
		sig.Results = parseList(strings.TrimSuffix(tuple, ")"))
	} else {
		typ, optional := strings.CutSuffix(results, "?")
		sig.Results = []Param{{Name: "result", Type: Type(typ), Optional: optional}}
	}
	return sig, nil
}

func parseList(text string) []Param {
	if text == "" {
		return nil
	}
	var params []Param
	keywordOnly := false
	for item := range strings.SplitSeq(text, ", ") {
		if item == "*" {
			keywordOnly = true
			continue
		}
		p := Param{KeywordOnly: keywordOnly}
		item, p.Default, _ = strings.Cut(item, "=")
		item, p.Name, _ = strings.Cut(item, " ")
		item, p.Optional = strings.CutSuffix(item, "?")
		if match := repeated.FindStringSubmatch(item); match != nil {
			p.Repeat, _ = strconv.Atoi(match[1])
			item = string(Ints)
		}
		p.Type = Type(item)
		params = append(params, p)
	}
	return params
}

// IsTensor reports whether the parameter is one tensor, or a number in its place.
func (p Param) IsTensor() bool { return p.Type == Tensor || p.Type == Operand }

func (p Param) String() string {
	text := string(p.Type)
	if p.Repeat > 0 {
		text = fmt.Sprintf("int[%d]", p.Repeat)
	}
	if p.Optional {
		text += "?"
	}
	text += " " + p.Name
	if p.Default != "" {
		text += "=" + p.Default
	}
	return text
}

// List writes parameters as Parse reads them.
func List(params []Param) string {
	var items []string
	for i, p := range params {
		if p.KeywordOnly && (i == 0 || !params[i-1].KeywordOnly) {
			items = append(items, "*")
		}
		items = append(items, p.String())
	}
	return strings.Join(items, ", ")
}

// Spreads reports whether the only positional parameter is a list of ints,
// so that the ints may be passed one by one, as in zeros(2, 3).
func Spreads(params []Param) bool {
	return len(params) > 0 && params[0].Type == Ints && !params[0].KeywordOnly &&
		(len(params) == 1 || params[1].KeywordOnly)
}
