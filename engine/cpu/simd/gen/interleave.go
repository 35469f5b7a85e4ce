package main

import "iter"

// pause lets the next of the interleaved tasks emit an instruction.
var pause = func() {}

// shared holds the constants that have been loaded inside sharingConstants. It is nil outside.
var shared map[uint64]vector

// sharingConstants emits straight code in which AVX-512 loads each constant once.
func sharingConstants(emit func()) {
	shared = map[uint64]vector{}
	emit()
	shared = nil
}

func sharedConstant(word uint64, load func() vector) vector {
	if shared == nil {
		return load()
	}
	if shared[word] == nil {
		shared[word] = load()
	}
	return shared[word]
}

// interleave mixes the instructions of independent tasks. A processor looks only so far ahead,
// and would otherwise wait on each link of a long formula.
func interleave(count int, task func(i int)) {
	var running []func() (int, bool)
	for i := range count {
		next, _ := iter.Pull(func(yield func(int) bool) {
			var mine func()
			mine = func() {
				yield(i)
				pause = mine
			}
			pause = mine
			task(i)
		})
		running = append(running, next)
	}
	outer := pause
	sharingConstants(func() {
		for busy := true; busy; {
			busy = false
			for _, next := range running {
				_, more := next()
				busy = busy || more
			}
		}
	})
	pause = outer
}
