package strides

// Loop is a nest of loops over several operands of one shape, with as few levels as their strides
// allow. Axis 0 is the innermost, and there is always one. A Loop can be planned again and again,
// and then allocates nothing.
type Loop struct {
	Sizes []int
	steps []int
	width int
}

// Plan lays out a walk in the memory order of the first operand.
func (l *Loop) Plan(shape []int, operands ...[]int) {
	l.collect(shape, operands)
	for axis := 1; axis < len(l.Sizes); axis++ {
		for at := axis; at > 0 && l.Steps(at)[0] < l.Steps(at - 1)[0]; at-- {
			l.swap(at, at-1)
		}
	}
	l.merge()
}

// PlanRowMajor lays out a walk in row-major order.
func (l *Loop) PlanRowMajor(shape []int, operands ...[]int) {
	l.collect(shape, operands)
	l.merge()
}

// Steps returns each operand's stride along an axis.
func (l *Loop) Steps(axis int) []int { return l.steps[axis*l.width:][:l.width] }

// Offsets sets offsets, one per operand, to where step number position of the walk lies.
func (l *Loop) Offsets(position int, offsets []int) {
	clear(offsets)
	for axis := 0; position > 0; axis++ {
		at := position % l.Sizes[axis]
		position /= l.Sizes[axis]
		for operand, step := range l.Steps(axis) {
			offsets[operand] += at * step
		}
	}
}

func (l *Loop) collect(shape []int, operands [][]int) {
	l.Sizes, l.steps, l.width = l.Sizes[:0], l.steps[:0], len(operands)
	for dim := len(shape) - 1; dim >= 0; dim-- {
		if shape[dim] == 1 {
			continue
		}
		l.Sizes = append(l.Sizes, shape[dim])
		for _, strides := range operands {
			l.steps = append(l.steps, strides[dim])
		}
	}
	if len(l.Sizes) == 0 {
		l.Sizes = append(l.Sizes, 1)
		for range operands {
			l.steps = append(l.steps, 1)
		}
	}
}

func (l *Loop) swap(a, b int) {
	l.Sizes[a], l.Sizes[b] = l.Sizes[b], l.Sizes[a]
	first, second := l.Steps(a), l.Steps(b)
	for operand := range first {
		first[operand], second[operand] = second[operand], first[operand]
	}
}

func (l *Loop) merge() {
	last := 0
	for axis := 1; axis < len(l.Sizes); axis++ {
		if l.continues(last, axis) {
			l.Sizes[last] *= l.Sizes[axis]
			continue
		}
		last++
		l.Sizes[last] = l.Sizes[axis]
		copy(l.Steps(last), l.Steps(axis))
	}
	l.Sizes, l.steps = l.Sizes[:last+1], l.steps[:(last+1)*l.width]
}

// continues reports whether, for every operand, one step of outer is one whole pass of inner.
func (l *Loop) continues(inner, outer int) bool {
	for operand, step := range l.Steps(inner) {
		if l.Steps(outer)[operand] != step*l.Sizes[inner] {
			return false
		}
	}
	return true
}
