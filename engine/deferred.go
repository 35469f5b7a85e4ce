package engine

import (
	"gotensor/engine/cpu/memory"
	"gotensor/engine/device"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// InternalQueue holds the kernels that deferring scopes have put off, so that they can run fused.
//
// Each storage that such a kernel uses is made absent. So whoever asks for its address, on any thread, has
// the queue run first, and no program can tell that a kernel ran late. A kernel that could fail is never
// put off. The embedder's lock guards the queue and all storages.
type InternalQueue struct {
	program *graph.Program
	// held has the storage of each of the program's buffers.
	held []*held
	// streams are those that the steps belong to. The array is replaced, never changed.
	streams *[device.MaxDevices]device.Stream
	// work counts the elements that the steps go through, and spentBytes the memory that only they keep alive.
	work, spentBytes int
	// credit is how many more small steps the large ones so far repay.
	credit    int
	running   *batch
	schedules graph.Schedules
	// listing is the one that is being added to. begun is the same, but stays set if that fills up.
	listing, begun *InternalListing
}

const (
	// leastDeferred is the number of elements below which the CPU's cache already does what fusing would.
	leastDeferred = 1 << 17
	// elementsPerCredit is how many fused elements save the time that recording a small step costs.
	elementsPerCredit = 1 << 15
	// A run of the queue can't be interrupted, so its work on the CPU is kept to about a second.
	mostQueuedWork  = 1 << 30
	mostQueuedSteps = 256
	// workWorthPlanning is the mean size of step from which fusing repays its plan in the first run.
	workWorthPlanning = 1 << 19
	// mostSpentBytes bounds the memory that the queue keeps from reuse while other kernels go on allocating.
	mostSpentBytes = 16 << 20
)

// UseQueue gives the scope a queue for when it defers.
func (s InternalScope) UseQueue(q *InternalQueue) { s.queue = q }

// SetDeferring says whether the scope puts kernels off, and returns what it said before. Those that it has
// put off stay in the queue.
func (s InternalScope) SetDeferring(defers bool) bool {
	defers, s.defers = s.defers, defers
	return defers
}

// IsDeferring reports whether the scope puts kernels off.
func (s InternalScope) IsDeferring() bool { return s.defers }

// HasSteps reports whether any kernel is waiting.
func (q *InternalQueue) HasSteps() bool { return q.program != nil }

// isIdle reports whether a kernel that runs at once is no concern of the queue's.
func (q *InternalQueue) isIdle() bool { return q.program == nil && q.listing == nil }

// isLarge reports whether a kernel on so many elements gains by fusing. On a GPU, each launch counts.
func (q *InternalQueue) isLarge(count int, on Device) bool {
	return count >= leastDeferred || !on.OnHost() || q.listing != nil
}

// held is the [device.Pending] source of a storage that waits for the queue.
type held struct {
	queue *InternalQueue
	// storage is uncounted, and nil once it has been released.
	storage *device.Storage
	// place is the storage as the kernels see it. It is absent until the storage has had its memory, and
	// owns that once the storage has been released.
	place   device.Storage
	streams *[device.MaxDevices]device.Stream
	// buffer is nil until a step uses the storage, and batch until that step begins to run.
	buffer *graph.Buffer
	batch  *batch
	listed *graph.Buffer
	// isNew means that the storage had no contents before the steps.
	isNew bool
}

func (q *InternalQueue) hold(st *device.Storage) *held {
	h := &held{queue: q, storage: st, streams: q.streams, isNew: st.Absent}
	h.place.Block, h.place.Backend, h.place.Device, h.place.Absent = st.Block, st.Backend, st.Device, st.Absent
	st.Absent, st.Source = true, h
	return h
}

// holdNew leaves a new storage without memory until something needs that, which a fused temporary never does.
func (s *Scope) holdNew(st *device.Storage) {
	if st.Device.OnHost() {
		memory.Require(st.Bytes, 1)
	}
	s.followStreams()
	st.Absent = true
	s.queue.hold(st)
	if s.queue.listing.noteNew(st); s.queue.listing.isFull() {
		s.queue.listing = nil
	}
}

func (h *held) IsOnlyRead() bool { return h.buffer != nil && h.buffer.Given && !h.buffer.Written }

func (h *held) Release() {
	if h.buffer != nil && h.batch == nil && h.buffer.Given {
		h.queue.spentBytes += h.storage.Bytes
	}
	h.storage.Block, h.storage = device.Block{}, nil
}

func (h *held) Restore(st *device.Storage) {
	if h.batch != nil {
		h.batch.finish()
	} else if h.buffer != nil {
		h.queue.run(nil)
	}
	if st.Source == h {
		st.Block = device.Allocate(&device.Context{Streams: h.streams, StallsHost: true}, st.Backend, st.Bytes)
		st.Absent, st.Source = false, nil
	}
	st.Restore()
}

// followStreams runs the queue if its steps belong to other streams than the scope's.
func (s *Scope) followStreams() {
	q, current := s.queue, s.context.Streams
	for current != nil && (q.streams == nil || *q.streams != *current) {
		// Another thread may add steps meanwhile.
		if s.Internal().Flush(); q.program == nil {
			q.streams = new(*current)
		}
	}
}

// canWait reports whether nothing but the engine can reach a storage's memory, and that isn't a number's.
func canWait(st *device.Storage) bool {
	return st.IsPending() || st.Source == nil && st.Owner != nil && !st.Absent && !st.Fixed && !st.Seen
}

// postpone adds a step to the queue, if that is safe and worth it. The step goes through so many elements.
// isNew means that it writes to a tensor that has only just been made.
func (s *Scope) postpone(step *graph.Step, operands []InternalOperand, work int, isNew bool) bool {
	q, on := s.queue, operands[0].Storage.Device
	if !on.OnHost() {
		work = workWorthPlanning // The host only launches it, but each launch that is saved counts.
	}
	if q.program != nil && (len(q.program.Steps) == mostQueuedSteps || q.work+work > mostQueuedWork) {
		s.Internal().Flush()
	}
	s.followStreams()
	isLarge := q.isLarge(work, on)
	if !isLarge && q.credit == 0 || work > mostQueuedWork {
		return false
	}
	for _, o := range operands {
		if h, ok := o.Storage.Source.(*held); ok && (h.batch != nil || h.streams != q.streams) {
			o.Storage.Restore()
		}
		if !canWait(o.Storage) {
			return false
		}
	}
	if q.program == nil {
		const usual = 8
		q.program = &graph.Program{Buffers: make([]*graph.Buffer, 0, usual), Steps: make([]*graph.Step, 0, usual)}
		q.held = make([]*held, 0, usual)
	}
	step.Number, step.Views = len(q.program.Steps), make([]graph.View, len(operands))
	for i, o := range operands {
		b := q.bufferOf(o.Storage)
		if step.Views[i] = viewOf(b, o); i < step.Written {
			h := o.Storage.Source.(*held)
			b.Written, h.isNew = true, h.isNew || isNew
			o.Storage.CountWrite()
		}
	}
	q.program.Steps, q.work = append(q.program.Steps, step), q.work+work
	if q.credit--; isLarge {
		q.credit += 1 + work/elementsPerCredit
	}
	return true
}

func (q *InternalQueue) bufferOf(st *device.Storage) *graph.Buffer {
	h, ok := st.Source.(*held)
	if !ok {
		h = q.hold(st)
	}
	if h.buffer == nil {
		h.buffer = q.program.Add(&graph.Buffer{Bytes: st.Bytes, Device: st.Device, Backend: st.Backend, Given: !h.place.Absent})
		q.held, h.listed = append(q.held, h), q.listing.bufferOf(st)
	}
	return h.buffer
}

// deferLaunch is postpone for a kernel of any kind. If it reports false, the kernel can run now. Operators
// write a reduction or a product to a new tensor.
func (s *Scope) deferLaunch(step *graph.Step, operands []InternalOperand) bool {
	if step.Kind != graph.Opaque {
		work := strides.Count(operands[1].Shape)
		if step.Kind == graph.Product {
			const termsPerElement = 16
			work = strides.Count(operands[0].Shape) * (1 + operands[1].Shape[len(operands[1].Shape)-1]/termsPerElement)
		}
		result := operands[0].Storage
		if (operands[1].Storage.Absent || s.queue.isLarge(work, result.Device)) && s.postpone(new(*step), operands, work, true) {
			return true
		}
	}
	s.makeWay(step, operands)
	return false
}

// makeWay comes before a kernel that runs at once. It runs the queue if the kernel has to follow it. Asking
// for an address would too, but without letting other threads in.
func (s *Scope) makeWay(step *graph.Step, operands []InternalOperand) {
	q := s.queue
	if q.program != nil && len(operands) > 0 {
		follows := q.spentBytes > max(mostSpentBytes, operands[0].Storage.Bytes)
		for i, o := range operands {
			h, ok := o.Storage.Source.(*held)
			follows = follows || ok && h.buffer != nil && (i < step.Written || !h.IsOnlyRead())
		}
		if follows {
			s.Internal().Flush()
		}
	}
	if q.listing != nil {
		q.listing.add(*step, operands)
	}
	if q.listing.isFull() {
		q.listing = nil
	}
}

func (s *Scope) makeWayForValues(kernel string, written int, tensors []*Tensor) {
	if s.queue.isIdle() {
		return
	}
	operands := make([]InternalOperand, len(tensors))
	for i, t := range tensors {
		operands[i] = t.Internal().Operand()
	}
	s.makeWay(&graph.Step{Op: s.op, Kernel: kernel, Written: written}, operands)
}
