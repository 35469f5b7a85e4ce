package graph

import (
	"slices"

	"gotensor/engine/device"
)

// fuser rewrites a program's steps as fewer ones with the same results.
type fuser struct {
	// users lists the recorded steps that use each buffer.
	users [][]*Step
}

// fuse drops the steps whose results nothing needs, joins pointwise steps into chains, and then joins
// chains, reductions and products into nests. It numbers the steps.
func fuse(c *device.Context, buffers []*Buffer, steps []*Step) []*Step {
	for i, step := range steps {
		step.Number = i
	}
	steps = withoutDead(buffers, steps)
	f := fuser{make([][]*Step, len(buffers))}
	for _, step := range steps {
		for _, v := range step.Views {
			f.users[v.Buffer.ID] = append(f.users[v.Buffer.ID], step)
		}
	}
	steps = f.joinWithin(buffers, steps)
	for _, step := range steps {
		if step.prepare != nil {
			step.prepare(c)
		}
	}
	return steps
}

// joinWithin joins steps in windows that are as wide as [allowedPeak] permits.
func (f *fuser) joinWithin(buffers []*Buffer, steps []*Step) []*Step {
	allowed := allowedPeak(buffers, steps)
	for window := widestWindow; window > 1; window = min(window, len(steps)) / 2 {
		chains := regroup(steps, window, f.joinChains, f.chainStep)
		if nests := regroup(chains, window, f.joinNests, f.nestStep); peakBytes(buffers, nests) <= allowed {
			return nests
		}
	}
	return steps
}

func withoutDead(buffers []*Buffer, steps []*Step) (live []*Step) {
	needed := make([]bool, len(buffers))
	for _, step := range slices.Backward(steps) {
		if step.Kind != Opaque && !needed[step.Views[0].Buffer.ID] && !step.Views[0].Buffer.outlives() {
			continue
		}
		for _, v := range step.Views {
			needed[v.Buffer.ID] = true
		}
		live = append(live, step)
	}
	slices.Reverse(live)
	return live
}

// usedOutside reports whether a recorded step that is numbered from or higher, and is not among the
// parts, uses a buffer.
func (f *fuser) usedOutside(b *Buffer, parts []*Step, from int) bool {
	return slices.ContainsFunc(f.users[b.ID], func(user *Step) bool { return user.Number >= from && !slices.Contains(parts, user) })
}

// parts returns the recorded steps that a step stands for.
func (step *Step) parts() []*Step {
	if step.Fused == nil {
		return []*Step{step}
	}
	return step.Fused
}

// runFused makes a step run a kernel. The kernel's operands are the views with the given numbers, where
// a negative one stands for no address.
func (step *Step) runFused(kernel device.Fused, operands []int) {
	parts := step.Fused
	step.Run = func(l *Launch) {
		l.addresses, l.numbers = l.addresses[:0], l.numbers[:0]
		for _, i := range operands {
			if l.addresses = append(l.addresses, 0); i >= 0 {
				l.addresses[len(l.addresses)-1] = l.Operands[i].Addr
			}
		}
		for _, part := range parts {
			if link := l.current(part).Link; link != nil {
				l.numbers = link.AppendNumbers(l.numbers)
			}
		}
		kernel.Run(l.Context, l.addresses, l.numbers)
	}
}
