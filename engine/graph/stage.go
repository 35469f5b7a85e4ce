package graph

import "slices"

// The fewest kernels that repay a capture, and the most bytes that are copied to save one.
const (
	leastCaptured = 3
	mostStaged    = 16 << 20
)

// withStaging returns the steps with each small input that moves, and is only read, first copied
// to a temporary buffer. The captured kernels then see one address for it, until it may have changed.
func (p *Plan) withStaging() []*Step {
	if !slices.ContainsFunc(runsOf(p.Steps), isWorthCapturing) {
		return p.Steps
	}
	var steps []*Step
	staged := map[*Buffer]*Buffer{}
	for _, b := range p.program.Buffers {
		if b.Moves && !b.Written && b.Device.IsCUDA() && b.Bytes <= mostStaged {
			copied := p.program.Add(&Buffer{Bytes: b.Bytes, Device: b.Device, Backend: b.Backend})
			steps, staged[b] = append(steps, copyStep(copied, b)), copied
		}
	}
	for _, step := range p.Steps {
		if step.WritesUnseen {
			clear(staged)
		}
		if capturerOf(step) != nil {
			step = step.on(staged)
		}
		steps = append(steps, step)
	}
	return steps
}

// postpone moves each step that can wait past the launches after it, which then run unbroken.
func postpone(steps []*Step) (moved []*Step) {
	var waiting []*Step
	for _, step := range steps {
		switch {
		case step.CanWait:
			waiting = append(waiting, step)
		case step.Backend != nil:
			moved = append(moved, step)
		default:
			moved, waiting = append(append(moved, waiting...), step), nil
		}
	}
	return append(moved, waiting...)
}

// A result is copied out only if it is small, and there are this many captured kernels for each.
const (
	mostCopiedOut     = 1 << 20
	kernelsPerCopyOut = 3
)

// worthCopyingOut returns the kept buffers that are first used by a captured kernel, if they are few.
func worthCopyingOut(steps []*Step) (found []*Buffer) {
	seen, kernels := map[*Buffer]bool{}, 0
	for _, run := range runsOf(steps) {
		captured := isWorthCapturing(run)
		for _, step := range run {
			if captured {
				kernels++
			}
			for _, v := range step.Views {
				if b := v.Buffer; captured && !seen[b] && b.Kept && b.Device.IsCUDA() && b.Bytes <= mostCopiedOut {
					found = append(found, b)
				}
				seen[v.Buffer] = true
			}
		}
	}
	if len(found)*kernelsPerCopyOut > kernels {
		return nil
	}
	return found
}

// stageResults has kernels compute kept buffers, which lie elsewhere in each run, in temporary
// ones. Each is copied out before the first step that isn't such a kernel and may see it.
func (p *Plan) stageResults(steps []*Step) (staged []*Step) {
	twins := map[*Buffer]*Buffer{}
	for _, b := range worthCopyingOut(steps) {
		twins[b] = p.program.Add(&Buffer{Bytes: b.Bytes, Device: b.Device, Backend: b.Backend})
	}
	if len(twins) == 0 {
		return steps
	}
	var begun []*Buffer
	copyOut := func(wanted func(*Buffer) bool) {
		begun = slices.DeleteFunc(begun, func(b *Buffer) bool {
			if !wanted(b) {
				return false
			}
			staged = append(staged, copyStep(b, twins[b]))
			delete(twins, b)
			return true
		})
	}
	for _, step := range steps {
		if capturerOf(step) == nil {
			copyOut(func(b *Buffer) bool {
				return step.WritesUnseen || slices.ContainsFunc(step.Views, func(v View) bool { return v.Buffer == b })
			})
		} else {
			for _, v := range step.Views {
				if twins[v.Buffer] != nil && !slices.Contains(begun, v.Buffer) {
					begun = append(begun, v.Buffer)
				}
			}
			step = step.on(twins)
		}
		staged = append(staged, step)
	}
	copyOut(func(*Buffer) bool { return true })
	return staged
}

func copyStep(to, from *Buffer) *Step {
	return &Step{Views: []View{to.whole(), from.whole()}, Written: 1, Run: func(l *Launch) {
		to.Fill(l.Context, l.Frame[to.ID], l.Frame[from.ID])
	}}
}

// on returns a launch with some of its buffers replaced.
func (step *Step) on(replacements map[*Buffer]*Buffer) *Step {
	step = new(*step)
	step.Views = slices.Clone(step.Views)
	for i, v := range step.Views {
		if other := replacements[v.Buffer]; other != nil {
			step.Views[i].Buffer = other
		}
	}
	return step
}
