package graph

import (
	"encoding/binary"

	"gotensor/engine/device"
)

// Schedule is the fused form of any program that differs from the one it was made for only in its numbers
// and its addresses. Unlike a [Plan], it keeps no memory.
type Schedule struct {
	// Steps use the buffers and the recorded steps of that first program, which a run replaces by number.
	Steps []*Step
	// lastUses holds the number of the last step that uses each buffer, or -1.
	lastUses []int
}

// Schedules is a cache of schedules, with the recorded program as the key.
type Schedules struct {
	// A program that has come once has nil. An entry that is not used between two turns from recent to older is dropped.
	recent, older map[string]*Schedule
	recentSteps   int
	key           []byte
}

// stepsPerTurn bounds the cache to some megabytes.
const stepsPerTurn = 4096

// For returns the schedule of a program whose steps are numbered, and not opaque. Unless it is known to be worth
// planning, a program is fused only when it comes a second time: one with ever new shapes never does.
func (s *Schedules) For(c *device.Context, p *Program, isWorthPlanning bool) *Schedule {
	s.key = p.appendKey(s.key[:0])
	found, isKnown := s.recent[string(s.key)]
	if found != nil {
		return found
	}
	if !isKnown {
		found, isKnown = s.older[string(s.key)]
	}
	if found == nil && (isKnown || isWorthPlanning) {
		found = newSchedule(p, fuse(c, p.Buffers, p.Steps))
	}
	if s.recent == nil || s.recentSteps >= stepsPerTurn {
		s.recent, s.older, s.recentSteps = map[string]*Schedule{}, s.recent, 0
	}
	s.recent[string(s.key)], s.recentSteps = found, s.recentSteps+len(p.Steps)
	if found == nil {
		return newSchedule(p, withoutDead(p.Buffers, p.Steps))
	}
	return found
}

func newSchedule(p *Program, steps []*Step) *Schedule {
	return &Schedule{steps, lastUses(p.Buffers, steps)}
}

// appendKey appends all that fusing depends on.
func (p *Program) appendKey(key []byte) []byte {
	add := func(values ...int) {
		for _, value := range values {
			key = binary.AppendUvarint(key, uint64(value))
		}
	}
	bit := func(set bool) int {
		if set {
			return 1
		}
		return 0
	}
	add(len(p.Buffers))
	for _, b := range p.Buffers {
		add(int(b.Device.Kind), int(b.Device.Index), bit(b.Given), bit(b.outlives()))
	}
	for _, step := range p.Steps {
		if add(int(step.Kind), int(step.Fold), len(step.Views)); step.Kind == Pointwise {
			add(int(step.Link.Kernel), int(step.Link.Common), len(step.Link.Params), len(step.Link.In), int(2*step.Link.PlainExponent()))
			for _, in := range step.Link.In {
				add(in.Value, bit(in.Constant.Given()))
			}
		}
		for _, v := range step.Views {
			add(v.Buffer.ID, v.Offset, int(v.DType), len(v.Shape))
			add(v.Shape...)
			add(v.Strides...)
		}
	}
	return key
}

// Run does the steps of a program. The frame has a storage for each buffer. An absent one gets its memory
// at its first use, and one that doesn't outlive the run is freed after its last. done counts the Steps.
func (s *Schedule) Run(l *Launch, p *Program, done *int) {
	l.recorded = p.Steps
	for i, step := range s.Steps {
		for _, v := range step.Views {
			if st := l.Frame[v.Buffer.ID].Storage; st.Absent {
				st.Block, st.Absent = device.Allocate(l.Context, st.Backend, st.Bytes), false
			}
		}
		l.Do(step)
		*done++
		for _, v := range step.Views {
			if st := l.Frame[v.Buffer.ID].Storage; s.lastUses[v.Buffer.ID] == i && !v.Buffer.outlives() {
				st.Vacate()
			}
		}
	}
}

// Describe returns the steps as they ran for a program, with other buffers in place of that program's.
func (s *Schedule) Describe(p *Program, replacements map[*Buffer]*Buffer) (steps []*Step) {
	for _, step := range s.Steps {
		described := &Step{}
		for _, part := range step.parts() {
			part = p.Steps[part.Number].on(replacements)
			described.Fused, part.Run = append(described.Fused, part), nil
		}
		steps = append(steps, described)
	}
	return steps
}
