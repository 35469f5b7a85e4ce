package main

import "iter"

// pause lets the next of the interleaved tasks emit an instruction.
var pause = func() {}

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
	for busy := true; busy; {
		busy = false
		for _, next := range running {
			_, more := next()
			busy = busy || more
		}
	}
	pause = outer
}
