package graph

import (
	"encoding/binary"
	"slices"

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
		return Unfused(p)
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
// at its first use, and one that doesn't outlive the run is freed after its last.
//
// After a failure, such as a lack of memory, it goes on with the steps that need nothing which was left
// unfinished, so that no write of theirs is lost. It marks those buffers, and returns the first failure.
func (s *Schedule) Run(l *Launch, p *Program) (unfinished map[int]bool, failure any) {
	l.recorded = p.Steps
	for i, step := range s.Steps {
		hasBegun := false
		if failure = s.attempt(l, i, &hasBegun); failure == nil {
			continue
		}
		rest := s.Steps[i:]
		unfinished = map[int]bool{}
		if hasBegun { // It may have written in place, which must not happen twice.
			markWritten(unfinished, step)
			rest = rest[1:]
		}
		var parts []*Step
		for _, part := range partsOf(rest) {
			parts = append(parts, p.Steps[part.Number])
		}
		newSchedule(p, parts).salvage(l, unfinished)
		return unfinished, failure
	}
	return nil, nil
}

// attempt runs step number i, and returns what it panicked with, if anything.
func (s *Schedule) attempt(l *Launch, i int, hasBegun *bool) (failure any) {
	defer func() { failure = recover() }()
	step := s.Steps[i]
	for _, v := range step.Views {
		if st := l.Frame[v.Buffer.ID].Storage; st.Absent {
			st.Block, st.Absent = device.Allocate(l.Context, st.Backend, st.Bytes), false
		}
	}
	*hasBegun = true
	l.Do(step)
	for _, v := range step.Views {
		if st := l.Frame[v.Buffer.ID].Storage; s.lastUses[v.Buffer.ID] == i && !v.Buffer.outlives() {
			st.Vacate()
		}
	}
	return nil
}

// salvage runs the steps that use no unfinished buffer, and marks what the others would have written.
func (s *Schedule) salvage(l *Launch, unfinished map[int]bool) {
	isUnfinished := func(v View) bool { return unfinished[v.Buffer.ID] }
	for i, step := range s.Steps {
		if slices.ContainsFunc(step.Views, isUnfinished) || s.attempt(l, i, new(bool)) != nil {
			markWritten(unfinished, step)
		}
	}
}

func markWritten(marks map[int]bool, step *Step) {
	for _, v := range step.Views[:step.Written] {
		marks[v.Buffer.ID] = true
	}
}

// Unfused returns a schedule that runs a program's steps one by one.
func Unfused(p *Program) *Schedule { return newSchedule(p, withoutDead(p.Buffers, p.Steps)) }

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
