package cpu

import (
	"iter"
	"slices"

	"gotensor/engine/cpu/gemm"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
)

// A timeStep is one time step of size sequences. Their rows start at sequence in the states, and at first in the gates.
type timeStep[T floating] struct {
	// context is nil if one thread has these sequences to itself.
	context               *device.Context
	sequence, first, size int
	// multiply takes the rows' product with the weight.
	multiply func(out, addend, a gemm.Matrix[T])
}

// eachRow runs a job whose items are the step's rows.
func eachRow[T floating, J pool.Job](s *timeStep[T], job J, cost int) {
	if s.context == nil {
		job.Run(0, s.size)
	} else {
		pool.For(s.context, job, s.size, cost)
	}
}

// unrolling is the job of going through time, with a weight of k × n. An item is a group of sequences.
type unrolling[T floating] struct {
	sizes, firsts []int
	backwards     bool
	panels        gemm.Packed[T]
	groups        int
	visit         func(*timeStep[T])
}

func (j *unrolling[T]) order() iter.Seq2[int, int] {
	if j.backwards {
		return slices.Backward(j.sizes)
	}
	return slices.All(j.sizes)
}

func (j *unrolling[T]) Run(from, to int) {
	sequences := slices.Max(j.sizes)
	s := timeStep[T]{sequence: from * sequences / j.groups}
	s.multiply = func(out, addend, a gemm.Matrix[T]) { j.panels.MultiplyAlone(out, addend, a, s.size) }
	for i, size := range j.order() {
		pool.Heed()
		if s.first, s.size = j.firsts[i]+s.sequence, min(size, to*sequences/j.groups)-s.sequence; s.size > 0 {
			j.visit(&s)
		}
	}
}

// eachStep visits the steps in order. Threads take whole sequences if each gets enough of them to use the
// weight (k × n) well, and so never wait for each other. Otherwise they share each step.
func eachStep[T floating](c *device.Context, sizes []int, backwards bool, weight gemm.Matrix[T], k, n int, visit func(*timeStep[T])) {
	// With fewer steps, packing the weight doesn't pay.
	const leastPacked = 3
	j := &unrolling[T]{sizes: sizes, firsts: make([]int, len(sizes)+1), backwards: backwards, groups: pool.Threads(), visit: visit}
	for i, size := range sizes {
		j.firsts[i+1] = j.firsts[i] + size
	}
	s := timeStep[T]{context: c}
	s.multiply = func(out, addend, a gemm.Matrix[T]) {
		(&gemm.Product[T]{Out: out, Addend: addend, A: a, B: weight, Batch: 1, M: s.size, N: n, K: k}).Compute(c)
	}
	if len(sizes) >= leastPacked {
		j.panels = gemm.Pack(weight, k, n)
		defer j.panels.Free()
		const leastOwnSequences, largestSharedWeight = 8, 1 << 20
		// Sequences of unequal lengths would leave the threads unequal shares.
		if slices.Min(sizes) >= leastOwnSequences*j.groups && k*n <= largestSharedWeight && j.firsts[len(sizes)] > len(sizes)*slices.Max(sizes)*3/4 {
			pool.For(c, j, j.groups, j.firsts[len(sizes)]/j.groups*(k+64)*n/8)
			return
		}
		s.multiply = func(out, addend, a gemm.Matrix[T]) { j.panels.Multiply(c, out, addend, a, s.size) }
	}
	const workPerPoll = 1 << 30
	work := 0
	for i, size := range j.order() {
		s.first, s.size = j.firsts[i], size
		visit(&s)
		if work += (size + 8) * (k + 64) * n; work > workPerPoll {
			work = 0
			c.Poll()
		}
	}
}
