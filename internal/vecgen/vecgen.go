// Package vecgen compiles the expressions of pointwise operators to assembly in AVX2 and AVX-512, for opgen.
//
// It interprets an expression, and the functions of package library that it calls, on symbolic values.
// That gives a list of instructions, which emit.go puts in registers and in a loop.
package vecgen

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"slices"
	"strings"

	"gotensor/internal/vecgen/library"
)

// Kernel is a pointwise operator's expression for one element type.
type Kernel struct {
	// Name is that of its constant in package device, and DType in package dtype.
	Name, DType    string
	Value          ast.Expr
	Inputs, Params []string
	// Numbers has a bit for each input that comes as one number, after the parameters.
	Numbers int
	// CheapOnly leaves the kernel out unless it is so short that converting its operands apart would show.
	CheapOnly bool
}

// Compiler gathers routines.
type Compiler struct {
	functions map[string]*ast.FuncDecl
	globals   map[string]ast.Expr
	// constants holds the bits of each constant, repeated to fill a word.
	constants             []uint64
	assembly, stubs, rows strings.Builder
}

// New returns a compiler that knows the library.
func New() (*Compiler, error) {
	c := &Compiler{functions: map[string]*ast.FuncDecl{}, globals: map[string]ast.Expr{}}
	paths, err := fs.Glob(library.Source, "*.go")
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		text, err := library.Source.ReadFile(path)
		if err != nil {
			return nil, err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, text, 0)
		if err != nil {
			return nil, err
		}
		ast.Inspect(file, c.declare)
	}
	return c, nil
}

func (c *Compiler) declare(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.FuncDecl:
		c.functions[strings.ToLower(n.Name.Name)] = n
		return false
	case *ast.ValueSpec:
		for i, value := range n.Values {
			c.globals[n.Names[i].Name] = value
		}
	}
	return true
}

// noVectorForm is the panic that leaves a kernel to its scalar loop.
type noVectorForm struct{}

// Add compiles a kernel, unless it needs something that has no vector form.
func (c *Compiler) Add(k Kernel) {
	defer func() {
		if problem := recover(); problem != nil && problem != (noVectorForm{}) {
			panic(fmt.Sprintf("compiling %s for %s: %v", k.Name, k.DType, problem))
		}
	}()
	p := c.translate(k)
	if k.CheapOnly && !p.isCheap() {
		return
	}
	name := "formula" + strings.TrimPrefix(k.Name, "Kernel") + k.DType
	if k.Numbers != 0 {
		name += fmt.Sprint("Numbers", k.Numbers)
	}
	c.emit(name, p)
	fmt.Fprintf(&c.stubs, "//go:noescape\nfunc %s(n int, out, a, b, c, d *byte, s, t, u, v uint64) bool\n\n", name)
	fmt.Fprintf(&c.rows, "{device.%s, dtype.%s, %d, %s, %d, %t},\n", k.Name, k.DType, k.Numbers, name, p.cost(), p.leaves)
}

// Assembly returns the routines.
func (c *Compiler) Assembly() string {
	var data strings.Builder
	for i, bits := range c.constants {
		fmt.Fprintf(&data, "DATA constants<>+%d(SB)/8, $%#016x\n", 8*i, bits)
	}
	return fmt.Sprintf("#include \"textflag.h\"\n\n%sGLOBL constants<>(SB), RODATA|NOPTR, $%d\n%s", &data, 8*len(c.constants), &c.assembly)
}

// Declarations returns the Go that declares the routines, and lists them as simd.Formula values.
func (c *Compiler) Declarations() string {
	return fmt.Sprintf("var compiledFormulas = []Formula{\n%s}\n\n%s", &c.rows, &c.stubs)
}

func (c *Compiler) addressOf(bits uint64) string {
	if !slices.Contains(c.constants, bits) {
		c.constants = append(c.constants, bits)
	}
	return fmt.Sprintf("constants<>+%d(SB)", 8*slices.Index(c.constants, bits))
}
