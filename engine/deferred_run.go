package engine

import (
	"sync"

	"gotensor/engine/device"
	"gotensor/engine/graph"
)

// batch is one run of the queue. Its kernels touch no tensor and no storage but the places in held, and ask
// nothing of the embedder. So other threads may go on meanwhile, and may wait for it with their lock held.
type batch struct {
	queue    *InternalQueue
	program  *graph.Program
	held     []*held
	listing  *InternalListing
	kernels  sync.WaitGroup
	schedule *graph.Schedule
	// failure is the first that the kernels met, and unfinished marks the buffers that lack a write because of it.
	failure    any
	unfinished map[int]bool
}

// longWork is the number of elements from which a batch lets other threads in.
const longWork = 1 << 19

// Flush runs the kernels that any scope has put off.
func (s InternalScope) Flush() {
	if s.queue != nil {
		s.queue.run(&s.context)
		s.context.Check()
	}
}

// run lets other threads in only if it has a caller.
func (q *InternalQueue) run(caller *device.Context) {
	if q.running != nil {
		q.running.finish()
	}
	if q.program == nil {
		return
	}
	b := &batch{queue: q, program: q.program, held: q.held, listing: q.listing}
	c, isLong := &device.Context{Streams: q.streams, StallsHost: true}, q.work >= longWork
	isWorthPlanning := q.listing != nil || q.work >= len(q.program.Steps)*workWorthPlanning
	q.program, q.held, q.work, q.spentBytes, q.credit, q.running = nil, nil, 0, 0, 0, b
	frame := make([]graph.Place, len(b.held))
	for i, h := range b.held {
		isAlive := h.storage != nil
		h.buffer.Kept, h.buffer.Spent = isAlive && !h.buffer.Given, !isAlive && h.buffer.Given
		h.batch, frame[i].Storage = b, &h.place
	}
	b.kernels.Add(1)
	work := func() {
		defer b.kernels.Done()
		b.plan(c, isWorthPlanning)
		var failure any
		b.unfinished, failure = b.schedule.Run(&graph.Launch{Context: c, Frame: frame}, b.program)
		if b.failure == nil {
			b.failure = failure
		}
	}
	if caller != nil && isLong {
		caller.Long(work)
	} else {
		work()
	}
	if b.finish(); b.failure != nil {
		panic(b.failure)
	}
}

// plan finds the schedule. If a fused kernel can't be made, the steps still run, one by one.
func (b *batch) plan(c *device.Context, isWorthPlanning bool) {
	defer func() {
		if b.failure = recover(); b.failure != nil {
			b.schedule = graph.Unfused(b.program)
		}
	}()
	b.schedule = b.queue.schedules.For(c, b.program, isWorthPlanning)
}

// finish waits for the kernels, and gives the storages their memory back. Whoever needs one first calls it.
func (b *batch) finish() {
	if b.queue.running != b {
		return
	}
	b.kernels.Wait()
	b.queue.running = nil
	if b.listing != nil && b.failure == nil {
		if b.listing.addBatch(b); b.queue.listing.isFull() {
			b.queue.listing = nil
		}
	}
	for id, h := range b.held {
		st := h.storage
		h.buffer, h.batch = nil, nil
		switch {
		case st == nil:
			h.place.Vacate()
		case b.unfinished[id] && h.isNew: // It becomes lazy, so that reading it is an error.
			h.place.Vacate()
			st.Block, st.Source = h.place.Block, nil
		case !h.place.Absent:
			st.Block, st.Absent, st.Source = h.place.Block, false, nil
		}
	}
}
