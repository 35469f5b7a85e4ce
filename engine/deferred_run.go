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
	// done counts the schedule's steps that have run, and failure is what the next one panicked with.
	done    int
	failure any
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
		defer func() { b.failure = recover() }()
		b.schedule = q.schedules.For(c, b.program, isWorthPlanning)
		b.schedule.Run(&graph.Launch{Context: c, Frame: frame}, b.program, &b.done)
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

// finish waits for the kernels, and gives the storages their memory back. Whoever needs one first calls it.
func (b *batch) finish() {
	if b.queue.running != b {
		return
	}
	b.kernels.Wait()
	b.queue.running = nil
	lost := b.lostBuffers()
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
		case lost[id]:
			h.place.Vacate()
			st.Block, st.Source = h.place.Block, nil
		case !h.place.Absent:
			st.Block, st.Absent, st.Source = h.place.Block, false, nil
		}
	}
}

// lostBuffers marks the new buffers that a failure, such as a lack of memory, has left unfinished. Their
// tensors become lazy, so that reading one is an error. An older buffer merely misses its latest writes.
func (b *batch) lostBuffers() map[int]bool {
	if b.failure == nil {
		return nil
	}
	lost, missed := map[int]bool{}, b.program.Steps
	if b.schedule != nil {
		missed = b.schedule.Steps[b.done:]
	}
	for _, step := range missed {
		for _, v := range step.Views[:step.Written] {
			lost[v.Buffer.ID] = b.held[v.Buffer.ID].isNew
		}
	}
	return lost
}
