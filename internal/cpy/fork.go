package cpy

// #cgo LDFLAGS: -Wl,--wrap=pthread_create
// #include "cpy.h"
import "C"

import "unsafe"

// AroundFork is the function that the build's overlay adds to Go's runtime: see pytensor/_overlay.
// Without the overlay it is nil, and a forked child gets an error in place of Go.
var AroundFork func(fork unsafe.Pointer) (startThreads, argument unsafe.Pointer, isNested bool)

//export gtAroundFork
func gtAroundFork(fork unsafe.Pointer, revival *C.gt_revival) (hasStopped C.int) {
	if AroundFork == nil {
		return 0
	}
	runtime.BeforeFork()
	startThreads, argument, isNested := AroundFork(fork)
	revival.start_threads, revival.argument = C.uintptr_t(uintptr(startThreads)), C.uintptr_t(uintptr(argument))
	revival.is_urgent = flag(isNested)
	return 1
}

//export gtAfterFork
func gtAfterFork(survivor *C.gt_thread) {
	defer Survive()
	runtime.AfterFork((*Thread)(unsafe.Pointer(survivor)))
}
