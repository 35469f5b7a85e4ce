package graph

import (
	"slices"
	"sync/atomic"

	"gotensor/engine/device"
)

// Plan is a program made ready to run many times. It is safe for concurrent use.
type Plan struct {
	program *Program
	// Steps are the program's, fused.
	Steps    []*Step
	segments []segment
	// slots describes the memory that temporary buffers take turns in, and slotOf says which has which.
	slots  []Buffer
	slotOf []int
	// idle is the workspace of the last run.
	idle atomic.Pointer[workspace]
}

// segment is a range of steps. If it has a capturer, they can be queued as one.
type segment struct {
	steps    []*Step
	capturer device.Capturer
	// outside lists the buffers in it that are not in a slot, whose addresses a capture depends on.
	outside []int
}

// Compile plans a program whose buffers are all marked, and which no longer changes.
func Compile(c *device.Context, program *Program) *Plan {
	p := &Plan{program: program}
	p.Steps = fuse(c, program.Buffers, slices.Concat(p.initialisers(), postpone(program.Steps)))
	steps := p.stageResults(p.withStaging())
	p.assignSlots(steps)
	p.cut(steps)
	return p
}

// usesInitial reports whether runs can read a buffer's initial contents where they lie.
func (b *Buffer) usesInitial() bool { return b.Initial != nil && !b.Written && !b.Kept }

func (p *Plan) initialisers() (steps []*Step) {
	for _, b := range p.program.Buffers {
		if b.Initial != nil && !b.usesInitial() {
			steps = append(steps, &Step{Kernel: "constant", Views: []View{b.whole()}, Written: 1, Run: func(l *Launch) {
				b.Fill(l.Context, l.Frame[b.ID], Place{Storage: b.Initial})
			}})
		}
	}
	return steps
}

func capturerOf(step *Step) device.Capturer {
	capturer, _ := step.Backend.(device.Capturer)
	return capturer
}

const noSlot = -1

// assignSlots gives each temporary buffer the free slot that is nearest in size, or a new one.
func (p *Plan) assignSlots(steps []*Step) {
	p.slotOf = slices.Repeat([]int{noSlot}, len(p.program.Buffers))
	last := lastUses(p.program.Buffers, steps)
	var free []int
	for i, step := range steps {
		var ending []int
		for _, v := range step.Views {
			b := v.Buffer
			if !b.isTemporary() || b.usesInitial() {
				continue
			}
			if p.slotOf[b.ID] == noSlot {
				p.slotOf[b.ID], free = p.takeSlot(b, free)
			}
			if slot := p.slotOf[b.ID]; last[b.ID] == i && !slices.Contains(ending, slot) {
				ending = append(ending, slot)
			}
		}
		free = append(free, ending...)
	}
}

func (p *Plan) takeSlot(b *Buffer, free []int) (slot int, stillFree []int) {
	gap := func(slot int) int { return max(p.slots[slot].Bytes-b.Bytes, b.Bytes-p.slots[slot].Bytes) }
	best := -1
	for i, slot := range free {
		if p.slots[slot].Device == b.Device && (best < 0 || gap(slot) <= gap(free[best])) {
			best = i
		}
	}
	if best < 0 {
		p.slots = append(p.slots, Buffer{Bytes: b.Bytes, Device: b.Device, Backend: b.Backend})
		return len(p.slots) - 1, free
	}
	slot = free[best]
	p.slots[slot].Bytes = max(p.slots[slot].Bytes, b.Bytes)
	return slot, slices.Delete(free, best, best+1)
}

// runsOf cuts steps wherever their capturer changes.
func runsOf(steps []*Step) (runs [][]*Step) {
	for start, end := 0, 1; start < len(steps); end++ {
		if end == len(steps) || capturerOf(steps[end]) != capturerOf(steps[start]) {
			runs, start = append(runs, steps[start:end]), end
		}
	}
	return runs
}

func isWorthCapturing(run []*Step) bool {
	return capturerOf(run[0]) != nil && len(run) >= leastCaptured
}

func (p *Plan) cut(steps []*Step) {
	for _, run := range runsOf(steps) {
		s := segment{steps: run}
		if isWorthCapturing(run) {
			s.capturer = capturerOf(run[0])
			for _, step := range run {
				for _, v := range step.Views {
					if !v.Buffer.isTemporary() {
						s.outside = append(s.outside, v.Buffer.ID)
					}
				}
			}
			slices.Sort(s.outside)
			s.outside = slices.Compact(s.outside)
		}
		p.segments = append(p.segments, s)
	}
}

// WorkspaceBytes returns how much memory the temporary buffers take between them.
func (p *Plan) WorkspaceBytes() (bytes int) {
	for _, slot := range p.slots {
		bytes += slot.Bytes
	}
	return bytes
}
