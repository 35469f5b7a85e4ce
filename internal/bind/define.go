// Package bind gives Python the engine's functions: it matches arguments against signatures,
// and holds the tables of functions, methods and properties.
//
// The operators' table is generated from the schema. The generator also reads every table here,
// to write the stubs, so an entry's fields other than its functions must be literals.
package bind

import (
	"maps"
	"slices"
	"strings"

	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

// forms says where an entry can be called from.
type forms uint8

const (
	function   forms = 1 << iota // gotensor.name
	method                       // Tensor.name, with the receiver as the parameter self
	property                     // Tensor.name, without a call
	functional                   // gotensor._C._nn.name, for nn.functional
	linalg                       // gotensor.linalg.name, for an entry named linalg_name; likewise the next two
	fft
	special
	// operator marks a method that returns NotImplemented if its arguments don't fit.
	operator
)

// entry is one overload.
type entry struct {
	forms     forms
	signature string
	// aliases holds other names, between spaces.
	aliases string
	doc     string
	// autocast applies to run alone, and not to runOut.
	autocast precisions
	run      func(*call)
	// runOut is the out= form, and set a property's setter.
	runOut, set func(*call)
}

func (e *entry) names() []string {
	name, _, _ := strings.Cut(e.signature, "(")
	return append(strings.Fields(e.aliases), name)
}

// tables holds every entry. The generated overloads of a name come before the hand-written ones.
var tables = [][]entry{operatorEntries}

// register adds a hand-written table. Call it from init.
func register(table []entry) { tables = append(tables, table) }

// firstInterpreter is the one that Define ran in. The objects that Go holds are its own.
var firstInterpreter int

// Define adds the functions to the extension module, and the methods and properties to Tensor.
func Define(c *cpy.Call, module *cpy.Object) {
	firstInterpreter = cpy.Interpreter()
	type place struct {
		form        forms
		prefix      string
		owner, home *cpy.Object
	}
	submodule := func(form forms, name string) place {
		owner := c.NewModule("gotensor._C._" + name)
		c.SetAttr(module, "_"+name, owner)
		return place{form, name + "_", owner, c.Str("gotensor._C._" + name)}
	}
	places := []place{
		{form: function, owner: module, home: c.Str("gotensor._C")},
		{form: method, owner: typeobj.TensorClass},
		{form: property, owner: typeobj.TensorClass},
		submodule(functional, "nn"), submodule(linalg, "linalg"), submodule(fft, "fft"), submodule(special, "special"),
	}
	for _, place := range places {
		sets := overloadsOf(place.form, place.prefix)
		for _, name := range slices.Sorted(maps.Keys(sets)) {
			set := sets[name]
			number := typeobj.Register(name, set.call)
			if place.form != property {
				c.DefineFunction(place.owner, place.home, name, set.doc(), number)
				set.allowOverride(number, place.owner, cpy.Called)
				continue
			}
			setter := set.registerSetter()
			c.DefineProperty(place.owner, name, set.entries[0].doc, number, setter)
			set.allowOverride(number, place.owner, cpy.Getter)
			set.allowOverride(setter, place.owner, cpy.Setter)
		}
	}
	number := typeobj.Register("new", typeobj.New)
	c.DefineFunction(typeobj.TensorClass, nil, "new", "A tensor of self's type, from the arguments that a legacy constructor takes.", number)
	cpy.AllowOverride(number, typeobj.TensorClass, "new", cpy.Called, false)
	cpy.DefineOverriding(submodule(0, "overriding").owner)
	cpy.DefineDeferring(submodule(0, "deferring").owner)
	cpy.DefineFields(submodule(0, "fields").owner)
}

func overloadsOf(form forms, prefix string) map[string]*overloads {
	sets := map[string]*overloads{}
	for _, table := range tables {
		for i := range table {
			if table[i].forms&form == 0 {
				continue
			}
			for _, name := range table[i].names() {
				if name = strings.TrimPrefix(name, prefix); sets[name] == nil {
					sets[name] = &overloads{name: name, hasReceiver: form&(method|property) != 0}
				}
				sets[name].entries = append(sets[name].entries, &table[i])
			}
		}
	}
	return sets
}
