package engine

// InternalGroup is a set of gradients that one hook waits for. Its references to nodes are uncounted.
type InternalGroup struct{ edges []Edge }

// gathering holds the gradients of a group that a pass has produced so far. It owns them.
type gathering struct {
	grads []*Tensor
	// last is the last task that can produce one, and done is called once that has had its turn.
	last *task
	done func(grads []*Tensor)
}

// NewGroup returns the group of the tensors' gradients.
func (InternalScope) NewGroup(tensors []*Tensor) *InternalGroup {
	g := new(InternalGroup)
	for _, t := range tensors {
		g.edges = append(g.edges, t.Edge())
	}
	return g
}

// Collect is for a [Hook] on member i of a group, and notes that member's gradient. For the first in a
// pass it calls begin. What that returns, if not nil, is called as soon as the pass can produce no more
// of the group's gradients, with nil for each that it didn't.
func (s InternalScope) Collect(g *InternalGroup, i int, grad *Tensor, begin func() (done func([]*Tensor))) {
	p := s.pass
	found := p.gatherings[g]
	if found == nil {
		found = &gathering{grads: make([]*Tensor, len(g.edges)), done: begin()}
		for _, edge := range g.edges {
			if t := p.taskOf(edge.Node); t != nil && t.wanted && (found.last == nil || t.place > found.last.place) {
				found.last = t
			}
		}
		if p.gatherings == nil {
			p.gatherings = map[*InternalGroup]*gathering{}
		}
		if p.gatherings[g] = found; found.done != nil && found.last != nil {
			found.last.ends = append(found.last.ends, found)
		}
	}
	if found.done != nil {
		found.grads[i] = grad.Retain()
	}
}

// endGatherings hands over the groups for which t was the last task.
func (t *task) endGatherings() {
	for _, g := range t.ends {
		g.done(g.grads)
		g.release()
	}
	t.ends = nil
}

func (g *gathering) release() {
	releaseAll(g.grads)
	g.grads, g.done = nil, nil
}
