// Pytensor is the Python extension gotensor._C. Build it with -buildmode=c-shared.
package main

// #cgo LDFLAGS: -ldl -Wl,--wrap=pthread_attr_init
// #include "../internal/cpy/cpy.h"
import "C"

import (
	"unsafe"

	"gotensor/internal/bind"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

//export gtSetUp
func gtSetUp(module *C.PyObject) C.int {
	adoptEnvironment()
	ok := cpy.Start(typeobj.Runtime{}, func(c *cpy.Call) {
		typeobj.Define(c, (*cpy.Object)(unsafe.Pointer(module)))
		bind.Define(c, (*cpy.Object)(unsafe.Pointer(module)))
	})
	if !ok {
		return -1
	}
	return 0
}

func main() {}
