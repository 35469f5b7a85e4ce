package main

import (
	"strings"

	"gotensor/internal/signature"
)

var goTypes = map[signature.Type]string{
	signature.Tensor:       "*Tensor",
	signature.Operand:      "*Tensor",
	signature.Tensors:      "[]*Tensor",
	signature.Scalar:       "dtype.Scalar",
	signature.Int:          "int",
	signature.Ints:         "[]int",
	signature.Floats:       "[]float64",
	signature.Float:        "float64",
	signature.Bool:         "bool",
	signature.Str:          "string",
	signature.DType:        "dtype.DType",
	signature.Device:       "engine.Device",
	signature.MemoryFormat: "engine.MemoryFormat",
	signature.Generator:    "*engine.Generator",
	signature.Options:      "engine.Options",
}

// goType returns a parameter's Go type. None is the zero value, of a pointer where 0 is a valid number.
func goType(p signature.Param) string {
	typ, ok := goTypes[p.Type]
	if !ok {
		fail("%s has no Go type", p)
	}
	if p.Optional && (p.Type == signature.Int || p.Type == signature.Float) {
		return "*" + typ
	}
	return typ
}

func goZero(p signature.Param) string {
	switch typ := goType(p); {
	case typ[0] == '*' || typ[0] == '[':
		return "nil"
	case p.Type == signature.Str:
		return `""`
	case p.Type == signature.DType:
		return "dtype.None"
	case p.Type == signature.MemoryFormat:
		return "engine.PreserveFormat"
	default:
		return typ + "{}"
	}
}

// goDefault translates a parameter's default value from Python.
func goDefault(p signature.Param) string {
	switch text := p.Default; {
	case text == "None" || text == "[]" || p.Type == signature.Options:
		return goZero(p)
	case text == "True" || text == "False":
		return term{strings.ToLower(text), signature.Bool}.as(p)
	case p.Type == signature.MemoryFormat:
		return "engine." + upperCamel(text)
	case p.Type == signature.Str:
		return text
	case strings.ContainsAny(text, ".e"):
		return term{text, signature.Float}.as(p)
	default:
		return term{text, signature.Int}.as(p)
	}
}

func goParams(params []signature.Param) string {
	return joinEach(params, func(p signature.Param) string { return variable(p.Name) + " " + goType(p) })
}

func goResults(results []signature.Param) string {
	if len(results) == 1 {
		return goType(results[0])
	}
	return "(" + goParams(results) + ")"
}
