package graph

import "slices"

// widestWindow is the most consecutive steps that are regrouped together. It keeps planning linear in a
// long program.
const widestWindow = 256

// stepSet has a bit for each step of a window.
type stepSet [widestWindow / 64]uint64

func (s *stepSet) add(i int)      { s[i/64] |= 1 << (i % 64) }
func (s *stepSet) has(i int) bool { return s[i/64]&(1<<(i%64)) != 0 }

func (s *stepSet) addAll(others ...stepSet) {
	for _, other := range others {
		for i := range s {
			s[i] |= other[i]
		}
	}
}

func (s *stepSet) meets(other stepSet) bool {
	for i := range s {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

// group is some steps that are to run as one.
type group struct {
	// steps is in an order in which they could run.
	steps []*Step
	// rows is nil while there is one step.
	rows *rows
	// The members must run after the steps in direct, and so after those in before. Both may include members.
	members, direct, before stepSet
	isEmitted               bool
}

// regroup joins steps that depend on each other, wherever they stand, and returns a step for each group
// in an order that respects every dependence. join returns nil for groups that can't run as one.
func regroup(steps []*Step, window int, join func(earlier, later *group) *rows, build func(*rows, []*Step) *Step) (regrouped []*Step) {
	for len(steps) > 0 {
		// Nothing moves across a step whose effects are unknown.
		count := slices.IndexFunc(steps[:min(window, len(steps))], func(step *Step) bool { return step.WritesUnseen })
		if count < 0 {
			count = min(window, len(steps))
		}
		count = max(count, 1)
		groups := gather(steps[:count], join)
		var emit func(g *group)
		emit = func(g *group) {
			if g.isEmitted {
				return
			}
			g.isEmitted = true
			for i, other := range groups {
				if g.direct.has(i) {
					emit(other)
				}
			}
			if g.rows == nil {
				regrouped = append(regrouped, g.steps[0])
			} else {
				regrouped = append(regrouped, build(g.rows, g.steps))
			}
		}
		// A group runs where its last member stood.
		for i, g := range groups {
			if !slices.Contains(groups[i+1:], g) {
				emit(g)
			}
		}
		steps = steps[count:]
	}
	return regrouped
}

// gather returns each step's group.
func gather(steps []*Step, join func(earlier, later *group) *rows) (groups []*group) {
	order := dependences{}
	for i, step := range steps {
		g := &group{steps: []*Step{step}, direct: order.add(i, step)}
		g.members.add(i)
		for k, other := range groups {
			if g.direct.has(k) {
				g.before.addAll(other.before, other.members)
			}
		}
		groups = append(groups, g)
		for step.Kind != Opaque && g.absorbOne(groups, join) {
		}
	}
	return groups
}

// absorbOne takes in one of the groups that g depends on, and reports whether it could.
func (g *group) absorbOne(groups []*group, join func(earlier, later *group) *rows) bool {
	tried := g.members
	for i, earlier := range slices.Backward(groups) {
		if !g.direct.has(i) || tried.has(i) || earlier.steps[0].Kind == Opaque {
			continue
		}
		tried.addAll(earlier.members)
		isBetween := func(c *group) bool {
			return c != g && c != earlier && c.before.meets(earlier.members) && g.before.meets(c.members)
		}
		if slices.ContainsFunc(groups, isBetween) {
			continue
		}
		if joined := join(earlier, g); joined != nil {
			g.absorb(earlier, joined, groups)
			return true
		}
	}
	return false
}

func (g *group) absorb(earlier *group, joined *rows, groups []*group) {
	g.steps, g.rows = slices.Concat(earlier.steps, g.steps), joined
	g.members.addAll(earlier.members)
	g.direct.addAll(earlier.direct)
	for i, other := range groups {
		if other == earlier {
			groups[i] = g
		} else if other.before.meets(g.members) {
			other.before.addAll(g.before, g.members)
		}
	}
}

// dependences follows who has used each buffer. The nil buffer stands for what the caller can observe
// after a failure: an opaque step, which may fail, writes it, and a write to a given buffer reads it.
type dependences map[*Buffer]*history

// history holds a buffer's last writer, and its readers since.
type history struct{ writer, readers stepSet }

// add returns the earlier steps that step number i has to follow.
func (d dependences) add(i int, step *Step) (direct stepSet) {
	use := func(b *Buffer, writes bool) {
		if d[b] == nil {
			d[b] = new(history)
		}
		h := d[b]
		if direct.addAll(h.writer); writes {
			direct.addAll(h.readers)
			*h = history{}
			h.writer.add(i)
		} else {
			h.readers.add(i)
		}
	}
	for k, v := range step.Views {
		if use(v.Buffer, k < step.Written); k < step.Written && v.Buffer.Given {
			use(nil, false)
		}
	}
	if step.Kind == Opaque {
		use(nil, true)
	}
	return direct
}
