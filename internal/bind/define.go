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
	run     func(*call)
	// runOut is the out= form, and set a property's setter.
	runOut, set func(*call)
}

func (e *entry) names() []string {
	name, _, _ := strings.Cut(e.signature, "(")
	return append(strings.Fields(e.aliases), name)
}

// Define adds the functions to the extension module, and the methods and properties to Tensor.
func Define(c *cpy.Call, module *cpy.Object) {
	tables := [][]entry{
		operatorEntries, syntaxEntries, attributeEntries, conversionEntries, creationEntries, indexingEntries,
		storageEntries, autogradEntries, functionEntries, generatorEntries, settingEntries, cudaEntries, streamEntries,
	}
	nn := c.NewModule("gotensor._C._nn")
	c.SetAttr(module, "_nn", nn)
	places := []struct {
		form        forms
		owner, home *cpy.Object
	}{
		{function, module, c.Str("gotensor._C")},
		{functional, nn, c.Str("gotensor._C._nn")},
		{method, typeobj.TensorClass, nil},
		{property, typeobj.TensorClass, nil},
	}
	for _, place := range places {
		sets := overloadsOf(tables, place.form)
		for _, name := range slices.Sorted(maps.Keys(sets)) {
			set := sets[name]
			if number := typeobj.Register(name, set.call); place.form != property {
				c.DefineFunction(place.owner, place.home, name, set.doc(), number)
			} else {
				c.DefineProperty(place.owner, name, set.entries[0].doc, number, set.registerSetter())
			}
		}
	}
	c.DefineFunction(typeobj.TensorClass, nil, "new",
		"A tensor of self's type, from the arguments that a legacy constructor takes.", typeobj.Register("new", typeobj.New))
}

func overloadsOf(tables [][]entry, form forms) map[string]*overloads {
	sets := map[string]*overloads{}
	for _, table := range tables {
		for i := range table {
			if table[i].forms&form == 0 {
				continue
			}
			for _, name := range table[i].names() {
				if sets[name] == nil {
					sets[name] = &overloads{name: name, hasReceiver: form&(method|property) != 0}
				}
				sets[name].entries = append(sets[name].entries, &table[i])
			}
		}
	}
	return sets
}
