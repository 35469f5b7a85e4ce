package engine

import (
	"maps"
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// followedInput is an input of a Graph whose data the backward pass must take as it is then, should
// SetData replace it after the run. See autograd_saved_alias.go.
type followedInput struct {
	input int
	// slot is the position of its buffer in the template's saved. It is -1 if new data is an error: some
	// steps keep the old data, or an operator would have to run again.
	slot int
}

// followers finds out, while a template is cut, which inputs the nodes saved as themselves.
type followers struct {
	// inputOf has the tensors that the function used, and the aliases that follow them.
	inputOf map[*Tensor]int
	// savedAs says for each saved buffer which input it was saved as every time, or -1.
	savedAs  map[*graph.Buffer]int
	followed map[int]bool
}

func (r *tracer) follow(t *Tensor) { r.rerunsWith[t] = true }

func (r *tracer) newFollowers() followers {
	f := followers{map[*Tensor]int{}, map[*graph.Buffer]int{}, map[int]bool{}}
	add := func(t *Tensor, input int) {
		if f.inputOf[t] = input; r.rerunsWith[t] {
			f.followed[input], f.savedAs[r.graph.inputs[input].buffer] = true, -1
		}
		if follower := t.follower.Load(); follower != nil {
			f.inputOf[&follower.alias] = input
		}
	}
	for i, p := range r.proxies {
		add(p.tensor, i)
	}
	for _, w := range r.watched {
		// The function's own SetData is already part of the template.
		if w.tensor.showsSame(w.before) {
			add(w.tensor, w.input)
		}
	}
	return f
}

func (f *followers) noteSaved(t *Tensor, b *graph.Buffer) {
	input, isInput := f.inputOf[t]
	if isInput {
		f.followed[input] = true
	}
	if earlier, seen := f.savedAs[b]; !isInput || seen && earlier != input {
		input = -1
	}
	f.savedAs[b] = input
}

func (f *followers) list(g *Graph) (found []followedInput) {
	slots := map[*graph.Buffer]int{}
	for slot, saved := range g.saved {
		slots[saved.buffer] = slot
	}
	for _, input := range slices.Sorted(maps.Keys(f.followed)) {
		b := g.inputs[input].buffer
		if found = append(found, followedInput{input, -1}); f.savedAs[b] == input {
			found[len(found)-1].slot = slots[b]
		}
	}
	return found
}

// followInputs saves the followed inputs in a run's node, after the buffers.
func (r *replay) followInputs(node *Node) {
	for i, f := range slices.Backward(r.graph.followed) {
		if t := r.inputs[f.input]; !t.is(inference) && !t.IsSparse() && !r.scope.Internal().Packs() {
			node.Internal().Follow(len(r.graph.saved)+2*i, t)
		}
	}
}

// takeNewData replaces the saved buffers of the inputs that have been given other data.
func (g *Graph) takeNewData(s *Scope, b *Backward, saved []*Tensor) {
	for i, f := range g.followed {
		at, in := len(g.saved)+2*i, &g.inputs[f.input]
		if !b.node.Internal().HasNewData(at) {
			continue
		}
		now := s.Detach(b.Saved(at))
		if f.slot < 0 {
			panic(withNames(errs.New(errs.Runtime, "a tensor that the gradient needs, %s, was given other data after "+
				"a frozen function had used it: replace it after the backward pass", now.describe()), []*Tensor{now}))
		}
		place := Geometry{Shape: in.form.shape, Strides: in.form.strides}
		if !in.isArgument() {
			place.Offset = in.form.offset
		}
		bytes := s.Empty([]int{in.buffer.Bytes}, Options{DType: dtype.Uint8, Device: now.Device()})
		target := s.over(bytes.storage, bytes.version, now.dtype, place)
		target.flags |= in.form.marks & pending
		s.Internal().Copy(target, now, false)
		saved[f.slot] = bytes
	}
}
