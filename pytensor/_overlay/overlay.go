// setup.py adds this file to package main, and the folder beside it to package runtime, with
// `go build -overlay`. Go's other tools see neither.

package main

import (
	"runtime"

	"gotensor/internal/cpy"
)

func init() { cpy.AroundFork = runtime.AroundFork }
