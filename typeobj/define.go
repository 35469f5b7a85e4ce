package typeobj

import (
	"gotensor/internal/cpy"
)

// The classes. Define sets them.
var (
	TensorClass    *cpy.Object
	GeneratorClass *cpy.Object
	storageClass   *cpy.Object
	nodeClass      *cpy.Object
	opaqueClass    *cpy.Object
)

// Define adds the classes, the constants and the legacy types to the extension module.
func Define(c *cpy.Call, module *cpy.Object) {
	class := func(home, name, doc string) *cpy.Object {
		made := c.NewClass(home+"."+name, doc, true)
		c.SetAttr(module, name, made)
		return made
	}
	TensorClass = c.NewTensorClass("gotensor.Tensor",
		"A multi-dimensional array of numbers of one dtype, on one device.", Register("", construct))
	c.SetAttr(module, "Tensor", TensorClass)
	GeneratorClass = class("gotensor", "Generator", "A seeded stream of random numbers for one device.")
	storageClass = class("gotensor._C", "_StorageBase", "A reference to the memory that tensors view.")
	nodeClass = class("gotensor._C", "_Node", "A step in the graph of gradients.")
	opaqueClass = class("gotensor._C", "_Opaque", "A Go value that Python only hands back.")
	c.SetAttr(module, "OutOfMemoryError", cpy.OutOfMemoryError)
	c.SetAttr(module, "_LinAlgError", cpy.LinAlgError)
	defineConstants(c, module)
	defineLegacyTypes(c, module)
}
