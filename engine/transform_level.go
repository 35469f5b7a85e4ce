package engine

import (
	"sync/atomic"

	"gotensor/engine/errs"
)

// InternalTransform is what a level does to the operators that run under it.
type InternalTransform uint8

// The transforms, in the order of their numbers in python/gotensor/_transforms/levels.py.
const (
	InternalVmap InternalTransform = iota // a wrapper stands for one member of a batch
	InternalGrad                          // wrappers have an autograd graph of their own
	InternalJvp                           // a wrapper has a tangent
	// InternalDual is forward_ad's level. Its wrappers have tangents, and a graph as well, so that a
	// backward pass from one gives gradients with tangents.
	InternalDual
)

// InternalRandomness says what a random operator does under vmap.
type InternalRandomness uint8

// The choices, in the order of their names in python/gotensor/_transforms/levels.py.
const (
	InternalDrawsRefused InternalRandomness = iota
	InternalDrawsShared
	InternalDrawsDiffer
)

// InternalLevel is one running transform. An operator is handled by the highest level that has a wrapper
// among its arguments, which calls operators on what those wrap, and so on down to plain tensors.
type InternalLevel struct {
	Kind InternalTransform
	// Height orders the levels. One that begins later is higher.
	Height int
	// Size and Randomness are vmap's.
	Size       int
	Randomness InternalRandomness
	// Outer is the level that the thread was under when this one began, or nil.
	Outer *InternalLevel
	// Unrecorded is set once a step on the level's wrappers has run with gradients off.
	Unrecorded bool
	// noGradBelow is set if a grad level began with gradients off. The levels below then record nothing.
	noGradBelow bool
	ended       bool
	// leaves holds the leaves that were promoted to the level. Each is a reference cycle until it settles.
	leaves []*Tensor
}

// transformState is the part of a scope's settings that concerns transforms.
type transformState struct {
	level    *InternalLevel
	observer InternalObserver
	// admitted lets the next operator past its prologue.
	admitted bool
	// stepsRecord is set while a composite that was called with gradients on runs on wrappers.
	stepsRecord bool
	// writesSeen is set while a write goes through to a tensor that the embedder's program has.
	writesSeen bool
	// seenBase is the base of such a tensor, which the program may have dropped. The reference is uncounted.
	seenBase *Tensor
	// repeats is set while an operator runs that may be run again, and so must not draw.
	repeats bool
}

// InternalObserver is told of each operator and each backward step, as a profiler is.
type InternalObserver interface {
	// Begin returns a number for End. The arguments may be of any type that an operator takes.
	Begin(s *Scope, name string, arguments []any) int
	// BeginNode is Begin for a backward step.
	BeginNode(s *Scope, name string, grads []*Tensor) int
	// End isn't called if the work panics.
	End(s *Scope, number int, results []*Tensor)
}

// watchers counts the levels and observers of all threads.
var watchers atomic.Int32

var heights atomic.Int64

// InternalWatching reports whether any thread has a level or an observer. It is all that a plain call asks.
func InternalWatching() bool { return watchers.Load() != 0 }

// InternalCountWatchers notes that observers have started or, for a negative change, stopped.
func InternalCountWatchers(change int) { watchers.Add(int32(change)) }

// SetWatchers puts the scope under a level and an observer, which may be nil.
func (s InternalScope) SetWatchers(level *InternalLevel, observer InternalObserver) {
	s.transformState = transformState{level: level, observer: observer}
}

// Level returns the innermost level that the scope is under, or nil.
func (s InternalScope) Level() *InternalLevel { return s.level }

// Observer returns the scope's observer, or nil.
func (s InternalScope) Observer() InternalObserver { return s.observer }

// BeginLevel puts the scope under a new level.
func (s InternalScope) BeginLevel(kind InternalTransform) *InternalLevel {
	watchers.Add(1)
	s.level = &InternalLevel{Kind: kind, Height: int(heights.Add(1)), Outer: s.level, noGradBelow: kind == InternalGrad && s.NoGrad}
	return s.level
}

// EndLevel ends a level. From then on its wrappers stand for what they wrap, except that a batch can't be used.
func (s InternalScope) EndLevel(l *InternalLevel) {
	if l.ended {
		return
	}
	watchers.Add(-1)
	l.ended, s.level = true, l.Outer
	for _, leaf := range l.leaves {
		s.Settle(leaf)
		leaf.Release()
	}
	l.leaves = nil
}

// Records reports whether the level's wrappers have an autograd graph of their own.
func (l *InternalLevel) Records() bool { return l.Kind == InternalGrad || l.Kind == InternalDual }

// HasTangents reports whether the level is one of forward mode.
func (l *InternalLevel) HasTangents() bool { return l.Kind == InternalJvp || l.Kind == InternalDual }

// Vmap returns the innermost level of vmap from l, which may be nil, outwards. It is nil if there is none.
func (l *InternalLevel) Vmap() *InternalLevel {
	for l != nil && l.Kind != InternalVmap {
		l = l.Outer
	}
	return l
}

// Intercepts reports whether an operator on the tensors, which may be nil, has to be handed over.
func (s InternalScope) Intercepts(draws bool, tensors ...*Tensor) bool {
	if s.admitted {
		s.admitted = false
		return false
	}
	return s.observer != nil || draws && s.level.Vmap() != nil || s.TopLevel(tensors...) != nil
}

// Admit makes the next call of Intercepts report false.
func (s InternalScope) Admit() { s.admitted = InternalWatching() }

// TopLevel returns the highest level that has a wrapper among the tensors, which may be nil, or nil.
func (s InternalScope) TopLevel(tensors ...*Tensor) (top *InternalLevel) {
	for _, t := range tensors {
		if t == nil || t.storage == nil || !t.mayWrap() {
			continue
		}
		s.Settle(t)
		if l := t.Internal().Level(); l != nil && l.ended {
			panic(l.refusal())
		} else if l != nil && (top == nil || l.Height > top.Height) {
			top = l
		}
	}
	return top
}

// Descend takes the scope below a level, to work on what its wrappers wrap. It returns the settings to restore.
func (s InternalScope) Descend(l *InternalLevel) Settings {
	if s.stepsRecord && s.NoGrad {
		// The composite means to give its result a node of its own, which would serve only one level.
		panic(errs.New(errs.NotImplemented, "these steps can't be transformed").With(errs.NeedsMemory))
	}
	above := s.Settings
	l.Unrecorded = l.Unrecorded || s.NoGrad
	s.level, s.stepsRecord, s.NoGrad = l.Outer, false, s.NoGrad || l.noGradBelow
	return above
}

// BeginSteps prepares for a composite's own code to run on a level's wrappers.
func (s InternalScope) BeginSteps(l *InternalLevel) {
	if s.stepsRecord = s.stepsRecord || !s.NoGrad; s.level == nil {
		s.level = l
	}
	s.wholeNodes = false
}

// BeginRepeats prepares for an operator to be run several times in place of once.
func (s InternalScope) BeginRepeats() { s.repeats = true }

// MayDraw reports whether random numbers can be drawn without an operator that a transform sees.
func (s InternalScope) MayDraw() bool { return !s.repeats && s.level.Vmap() == nil }

// RequireDraws panics if random numbers would be drawn behind a transform's back.
func (s InternalScope) RequireDraws() {
	if !s.MayDraw() {
		panic(errs.New(errs.NotImplemented, "this random operator has no rule for vmap, grad or jvp: draw outside the transform"))
	}
}

// refusal returns the error for reading the memory of one of the level's wrappers.
func (l *InternalLevel) refusal() *Error {
	switch {
	case l.Kind != InternalVmap:
		return errs.New(errs.Runtime, "a tensor that grad, jvp or forward_ad follows has no memory to read: use detach() first").
			With(errs.NeedsMemory)
	case l.ended:
		return errs.New(errs.Runtime, "a tensor has escaped from a function under vmap, and can't be used: return it from the function")
	}
	return errs.New(errs.Runtime, "under vmap a tensor stands for a whole batch, so it has no one value to read: "+
		"item(), tolist(), numpy() and a condition such as `if x > 0` can't work. Use where()").With(errs.NeedsMemory)
}
