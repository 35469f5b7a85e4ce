package graph

import (
	"slices"

	"gotensor/engine/device"
)

// workspace is what one run at a time works in.
type workspace struct {
	slots []*device.Storage
	// streams are those that the slots belong to.
	streams [device.MaxDevices]device.Stream
	// captures holds those of each segment, the most recently used first.
	captures [][]capture
}

// capture is a segment's kernels for one set of addresses. It is made when they come a second time.
type capture struct {
	addresses []uintptr
	kernels   device.Captured
}

const capturesPerSegment = 8

// stepsPerPoll is how many steps a run takes before it lets the host have a turn.
const stepsPerPoll = 4096

// NewFrame returns a frame in which the caller has to place the given and the kept buffers.
func (p *Plan) NewFrame() []Place { return make([]Place, len(p.program.Buffers)) }

// Run does all the steps. It calls announce before each, with its operator.
func (p *Plan) Run(l *Launch, announce func(op string)) {
	w := p.workspaceFor(l.Context)
	defer func() { p.idle.Swap(w).release() }()
	for len(w.slots) < len(p.slots) {
		w.slots = append(w.slots, p.slots[len(w.slots)].NewStorage(l.Context))
	}
	for _, b := range p.program.Buffers {
		if slot := p.slotOf[b.ID]; slot != noSlot {
			l.Frame[b.ID] = Place{Storage: w.slots[slot]}
		} else if b.usesInitial() {
			l.Frame[b.ID] = Place{Storage: b.Initial}
		}
	}
	for i, s := range p.segments {
		if s.capturer != nil && s.launchCaptured(l, &w.captures[i]) {
			continue
		}
		for k, step := range s.steps {
			if k%stepsPerPoll == stepsPerPoll-1 {
				l.Context.Poll()
			}
			announce(step.Op)
			l.Do(step)
		}
	}
}

func (p *Plan) workspaceFor(c *device.Context) *workspace {
	var streams [device.MaxDevices]device.Stream
	if c.Streams != nil {
		streams = *c.Streams
	}
	w := p.idle.Swap(nil)
	if w != nil && w.streams == streams {
		return w
	}
	w.release()
	return &workspace{streams: streams, captures: make([][]capture, len(p.segments))}
}

// launchCaptured queues the segment as one, unless its addresses are new.
func (s *segment) launchCaptured(l *Launch, known *[]capture) bool {
	addresses := make([]uintptr, len(s.outside))
	for i, id := range s.outside {
		addresses[i] = l.Frame[id].Address()
	}
	at := slices.IndexFunc(*known, func(c capture) bool { return slices.Equal(c.addresses, addresses) })
	if at < 0 {
		if len(*known) == capturesPerSegment {
			(*known)[capturesPerSegment-1].free()
			*known = (*known)[:capturesPerSegment-1]
		}
		*known = slices.Insert(*known, 0, capture{addresses: addresses})
		return false
	}
	found := (*known)[at]
	if found.kernels == nil {
		found.kernels = s.capturer.Capture(l.Context, func() {
			for _, step := range s.steps {
				l.Do(step)
			}
		})
	}
	*known = slices.Insert(slices.Delete(*known, at, at+1), 0, found)
	found.kernels.Launch(l.Context)
	return true
}

func (c capture) free() {
	if c.kernels != nil {
		c.kernels.Free()
	}
}

func (w *workspace) release() {
	if w == nil {
		return
	}
	for _, c := range slices.Concat(w.captures...) {
		c.free()
	}
	for _, slot := range w.slots {
		slot.Release()
	}
}

// Release frees the plan's memory. No run may be under way.
func (p *Plan) Release() { p.idle.Swap(nil).release() }
