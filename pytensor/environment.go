package main

// extern char **environ;
import "C"

import (
	"os"
	"strings"
	"unsafe"
)

// adoptEnvironment shows Go the variables that the program set or removed before the import.
// Go's runtime finds only those that the process started with.
func adoptEnvironment() {
	current := map[string]string{}
	for entry := C.environ; entry != nil && *entry != nil; entry = (**C.char)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry))) {
		name, value, _ := strings.Cut(C.GoString(*entry), "=")
		if _, seen := current[name]; !seen {
			current[name] = value
		}
	}
	// These calls fail only for a name that nothing could look up.
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if _, kept := current[name]; !kept {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range current {
		if os.Getenv(name) != value {
			_ = os.Setenv(name, value)
		}
	}
}
