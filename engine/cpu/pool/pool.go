// Package pool spreads a kernel's work over persistent worker goroutines.
//
// It is not a promised package.
package pool

import (
	"math"

	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// Job is work made of numbered items. Its result must not depend on how they are cut into ranges.
type Job interface {
	// Run does the items in [from, to).
	Run(from, to int)
}

// Func is a function as a Job.
type Func func(from, to int)

// Run calls f.
func (f Func) Run(from, to int) { f(from, to) }

// A cost counts elements of a simple vector loop, which take about a quarter of a nanosecond each.
const (
	// ScalarCost is the cost of an element in a plain Go loop.
	ScalarCost = 4
	// SharedCost is the least cost at which a job repays the help of other threads.
	SharedCost = 1 << 17

	launchCost = 1 << 12
	longCost   = 1 << 19
	leastChunk = 1 << 14
	// greatestChunk leaves time for Ctrl-C even where an element costs a thousand times what was said.
	greatestChunk = 1 << 21
	// chunksPerThread lets the others make up for a thread that starts late or runs slowly.
	chunksPerThread = 4
)

// For runs a job's items, of the given cost each, in any order and on any threads.
//
// A small job runs on the spot and allocates nothing. A large one runs inside c.Long, and stops
// with a panic if the host interrupts it. If items panic, For raises the panic of the first.
// A job that calls For itself passes a Context of its own.
func For[J Job](c *device.Context, job J, items, cost int) {
	if isSmall(items, cost) {
		c.Spend(items*cost + launchCost)
		job.Run(0, items)
		return
	}
	runLarge(c, job, items, cost, Threads())
}

// InOrder is For with the items run one after another, by the caller.
func InOrder[J Job](c *device.Context, job J, items, cost int) {
	if isSmall(items, cost) {
		c.Spend(items*cost + launchCost)
		job.Run(0, items)
		return
	}
	runLarge(c, job, items, cost, 1)
}

// Watched is For for items that, on some data, take far longer than their cost says. They call [Heed].
func Watched(c *device.Context, job Job, items, cost int) {
	newBatch(c, job, items, cost, Threads()).runLong(c, true)
}

func isSmall(items, cost int) bool { return cost >= 0 && float64(items)*float64(cost) < SharedCost }

// newBatch spends a job's cost, and cuts it into chunks.
func newBatch(c *device.Context, job Job, items, cost, threads int) *batch {
	c.Spend(int(min(float64(items)*float64(cost), math.MaxInt32)))
	chunk := strides.CeilDiv(items, threads*chunksPerThread)
	chunk = max(min(chunk, greatestChunk/cost), strides.CeilDiv(leastChunk, cost))
	b := &batch{job: job, items: items, chunks: strides.CeilDiv(items, chunk)}
	if b.chunks > threads {
		// With equal shares, a thread gets the same part of a tensor in every kernel, however that counts its items.
		b.chunks = min(strides.CeilDiv(b.chunks, threads)*threads, items)
	}
	b.divide(threads)
	return b
}

func runLarge(c *device.Context, job Job, items, cost, threads int) {
	if cost < 0 { // It has overflowed.
		cost = math.MaxInt / 2
	}
	b := newBatch(c, job, items, cost, threads)
	if float64(items)*float64(cost) < longCost {
		b.lead(c)
		return
	}
	b.runLong(c, cost >= watchedCost)
}

// runLong runs the batch while the host does other things.
func (b *batch) runLong(c *device.Context, hasLongChunks bool) {
	if b.watched = hasLongChunks && c.Host != nil; b.watched {
		c.Long(func() { b.watch(c) })
	} else {
		c.Long(func() { b.lead(c) })
	}
	c.Check()
}
