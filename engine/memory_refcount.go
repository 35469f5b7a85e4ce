package engine

// Held is something that a tensor or a node keeps alive, and lets go of when it is freed.
type Held interface {
	Release()
}

// Retain adds a reference to t, which may be nil, and returns t. Balance it with Release.
func (t *Tensor) Retain() *Tensor {
	if t != nil && t.refs.Add(1) == 2 && t.is(pinsPeer) {
		t.extras.pin.Hold()
	}
	return t
}

// Release drops a reference. The last one frees the memory, and the graph that only t kept alive.
func (t *Tensor) Release() {
	if t == nil || t.add(-1) != 0 {
		return
	}
	if t.base == nil && t.node == nil && t.extras == nil {
		t.dropStorage()
		return
	}
	collect(t)
}

// Shared reports whether t has more than one reference.
func (t *Tensor) Shared() bool { return t.refs.Load() > 1 }

// InternalCompanion is the embedder's object for a tensor, after the embedder's program has dropped it
// while the tensor is still in use. The tensor then keeps the object, and so its attributes, alive.
type InternalCompanion interface {
	Held
	// Revive is called when the tensor's last reference goes. It reports whether it took a new one.
	Revive() bool
}

// SetCompanion makes t keep c, or with nil forget it without releasing it.
func (t InternalTensor) SetCompanion(c InternalCompanion) { t.extra().companion = c }

// InternalPin is a reference to the embedder's object for a tensor, which Hold takes and Release drops.
type InternalPin interface {
	Held
	Hold()
}

// SetPin makes t hold pin for as long as anything besides its object refers to t. Nil ends that.
func (t InternalTensor) SetPin(pin InternalPin) {
	if t.is(pinsPeer) && t.Shared() {
		t.extras.pin.Release()
	}
	if t.extra().pin = pin; pin != nil && t.Shared() {
		pin.Hold()
	}
	t.set(pinsPeer, pin != nil)
}

// HasPin reports whether t has a pin.
func (t InternalTensor) HasPin() bool { return t.is(pinsPeer) }

// KeepsOthers reports whether t may keep alive more than its own storage.
func (t InternalTensor) KeepsOthers() bool { return t.base != nil || t.node != nil || t.extras != nil }

// Retain adds a reference to n, which may be nil, and returns n. Balance it with Release.
func (n *Node) Retain() *Node {
	if n != nil {
		n.counted().add(1)
	}
	return n
}

// Release drops a reference.
func (n *Node) Release() {
	if n != nil && n.counted().add(-1) == 0 {
		collect(n.counted())
	}
}

// object is a reference-counted vertex of the graph: a tensor or a node.
type object interface {
	add(refs int32) int32
	// references calls own for each tensor or node that the object has a counted reference to, and hold
	// for each Held that it keeps.
	references(own func(object), hold func(Held))
	clear()
}

// counted returns the object that has n's reference count. An accumulator shares its leaf's.
func (n *Node) counted() object {
	if n.leaf != nil {
		return n.leaf
	}
	return n
}

func (n *Node) add(refs int32) int32 { return n.refs.Add(refs) }

func (t *Tensor) add(refs int32) int32 {
	if !t.is(pinsPeer) {
		return t.refs.Add(refs)
	}
	now := t.refs.Add(refs)
	if refs > 0 && now == 2 {
		t.extras.pin.Hold()
	} else if refs < 0 && now == 1 {
		t.extras.pin.Release()
	}
	return now
}

func (t *Tensor) references(own func(object), hold func(Held)) {
	if t.base != nil {
		own(t.base)
	}
	if t.node != nil && t.node.leaf == t {
		t.node.references(own, hold)
	} else if t.node != nil {
		own(t.node.counted())
	}
	if t.extras != nil && t.extras.grad != nil {
		own(t.extras.grad)
	}
	if t.extras != nil && t.extras.companion != nil {
		hold(t.extras.companion)
	}
}

func (n *Node) references(own func(object), hold func(Held)) {
	for _, edge := range n.inputs {
		if edge.Node != nil {
			own(edge.Node.counted())
		}
	}
	for _, value := range n.saved {
		if value.tensor != nil {
			own(value.tensor)
		}
		if value.packed != nil {
			hold(value.packed.InternalPacked)
		}
		if value.source.Node != nil && value.source.Node != n {
			own(value.source.Node.counted())
		}
	}
	for _, h := range n.hooks {
		if h.hook != nil {
			hold(h.hook)
		}
	}
	if n.Context != nil {
		hold(n.Context)
	}
}

func (t *Tensor) dropStorage() {
	t.storage.Release()
	t.storage = nil
}

func (t *Tensor) clear() {
	t.stopRetaining()
	t.dropStorage()
	t.base, t.node, t.extras = nil, nil, nil
}

func (n *Node) clear() { n.inputs, n.saved, n.hooks, n.Context, n.Backward = nil, nil, nil, nil, nil }

// collect frees an object with no references left, and all that only it kept alive.
// It keeps a list rather than recursing, since a graph can be millions of nodes deep.
func collect(first object) {
	dead := make([]object, 1, 8)
	dead[0] = first
	drop := func(o object) {
		if o.add(-1) == 0 {
			dead = append(dead, o)
		}
	}
	for len(dead) > 0 {
		next := dead[len(dead)-1]
		dead = dead[:len(dead)-1]
		// Calling the concrete methods keeps drop and the list off the heap.
		switch next := next.(type) {
		case *Tensor:
			if next.extras != nil && next.extras.companion != nil && next.extras.companion.Revive() {
				continue
			}
			next.references(drop, Held.Release)
		case *Node:
			next.references(drop, Held.Release)
		}
		next.clear()
	}
}

// VisitHeld visits each Held that would be released if one reference to t were dropped. The embedder's
// cycle collector needs that to find cycles through the graph. The argument most limits how many
// tensors and nodes it looks at.
func (t InternalTensor) VisitHeld(most int, visit func(Held)) { visitHeld(t.Tensor, most, visit) }

// VisitHeld is [InternalTensor.VisitHeld] for a node.
func (n InternalNode) VisitHeld(most int, visit func(Held)) { visitHeld(n.counted(), most, visit) }

func visitHeld(root object, most int, visit func(Held)) {
	var owned []object
	var seen map[object]int32
	count := func(o object) {
		if refs := o.add(0); refs > 1 {
			if seen == nil {
				seen = map[object]int32{}
			}
			seen[o]++
			// If all references but its object's come from this walk, dropping them would release the
			// pin.
			if t, ok := o.(*Tensor); ok && t.is(pinsPeer) && seen[o] == refs-1 && o != root {
				visit(t.extras.pin)
			}
			if seen[o] != refs {
				return
			}
		}
		owned = append(owned, o)
	}
	count(root)
	for ; len(owned) > 0 && most > 0; most-- {
		next := owned[len(owned)-1]
		owned = owned[:len(owned)-1]
		next.references(count, visit)
	}
}

// hasPeer reports whether the embedder's program still has an object for t.
func (t *Tensor) hasPeer() bool { return t.peer != 0 && (t.extras == nil || t.extras.companion == nil) }
