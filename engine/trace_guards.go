package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// source says where a run finds a tensor. That is the captured tensor if it is not nil, and otherwise
// the argument of that number. With isGrad, it is the Grad of either.
type source struct {
	tensor   *Tensor
	argument int
	isGrad   bool
}

func (from source) find(arguments []*Tensor) *Tensor {
	t := from.tensor
	if t == nil {
		t = arguments[from.argument]
	}
	if from.isGrad {
		return t.Grad()
	}
	return t
}

func (from source) isArgument() bool { return from.tensor == nil && !from.isGrad }

func (r *replay) find(from source) *Tensor { return from.find(r.arguments) }

// binding is an input of the graph: a tensor that supplies a buffer's memory, with the guards that it
// has to pass for the graph to run. An argument's buffer begins at its first element. Any other input's
// buffer is its whole storage.
type binding struct {
	source
	buffer *graph.Buffer
	form   form
	// edge is where a captured tensor's gradient went when it was traced. The reference is uncounted.
	edge Edge
	// hooks are those on a captured tensor's gradient, as the function left them.
	hooks []*HookHandle
	// isModified is set if each run has to increment the tensor's version counter.
	isModified bool
	// hasGradSlot is set if the function uses the tensor's Grad, for which an argument must be a leaf.
	hasGradSlot bool
	// hadPeer is set if the embedder had an object for a captured tensor.
	hadPeer bool
	// isPlaced is set if the function depends on an argument's storage offset.
	isPlaced bool
}

// twin is a Grad that was the very tensor of an input when it was traced. It must be so for a run too.
type twin struct {
	source
	input int
}

// fixedStorage is a storage from outside that a kernel used, though no captured tensor accounts for it.
// Every run uses that same storage.
type fixedStorage struct {
	buffer  *graph.Buffer
	storage *device.Storage
}

// Fits checks the graph's guards, and reports whether it can run on the arguments. They, and the
// tensors that it captured, must have the shapes, strides, dtypes, devices and requires-grad flags that
// it was traced with. An argument may not overlap another tensor that the function uses, if either is
// written.
func (g *Graph) Fits(s *Scope, arguments []*Tensor) bool {
	if g.program == nil {
		panic(errs.New(errs.Runtime, "the graph has been released"))
	}
	anySparse(arguments...)
	if g.compile(&s.context); len(arguments) != len(g.arguments) || s.NoGrad != g.noGrad || s.Inference != g.inference {
		return false
	}
	for _, from := range g.absent {
		if from.find(arguments) != nil {
			return false
		}
	}
	storages := make([]*device.Storage, len(g.program.Buffers))
	for i := range g.inputs {
		in := &g.inputs[i]
		t, id := in.find(arguments), in.buffer.ID
		if t == nil || !in.fits(t) || g.missesHooks(in, t) || storages[id] != nil && storages[id] != t.storage {
			return false
		}
		storages[id] = t.storage
	}
	for _, each := range g.twins {
		if each.find(arguments) != g.inputs[each.input].find(arguments) {
			return false
		}
	}
	return !g.hasNewTwin(arguments) && !g.hasNewAlias(storages) && g.Internal().Entangled(arguments) == nil
}

// hasNewTwin reports whether two captured tensors or Grads have become one, and the function could tell.
func (g *Graph) hasNewTwin(arguments []*Tensor) bool {
	if !g.replacesData {
		return false
	}
	outside, distinct := g.inputs[len(g.arguments):], map[*Tensor]bool{}
	for i := range outside {
		distinct[outside[i].find(arguments)] = true
	}
	return len(distinct) < len(outside)
}

// hasNewAlias reports whether two captured tensors or Grads that had separate storages share one now,
// which the function writes to. storages has each buffer's.
func (g *Graph) hasNewAlias(storages []*device.Storage) bool {
	written := map[*device.Storage]*graph.Buffer{}
	for i := range g.inputs {
		if in := &g.inputs[i]; in.buffer.Written && !in.isArgument() {
			written[storages[in.buffer.ID]] = in.buffer
		}
	}
	for i := range g.inputs {
		in := &g.inputs[i]
		if b := written[storages[in.buffer.ID]]; b != nil && b != in.buffer && !in.isArgument() {
			return true
		}
	}
	return false
}

// missesHooks reports whether a backward pass in the function would now call other hooks of t.
func (g *Graph) missesHooks(in *binding, t *Tensor) bool {
	return g.runsBackward && !in.isGrad && !slices.Equal(in.hooks, t.Edge().Node.hookHandles())
}

// Entangled lists the arguments that break one of two assumptions. One is no aliasing: a write to a
// tensor, or to its Grad, changes no other input. The other is that a backward pass in the function
// finds no hook on an argument.
func (g InternalGraph) Entangled(arguments []*Tensor) (found []int) {
	for i, t := range arguments {
		if g.missesHooks(&g.inputs[i], t) || g.isEntangled(&g.inputs[i], t, arguments) {
			found = append(found, i)
		}
	}
	return found
}

func (g *Graph) isEntangled(in *binding, t *Tensor, arguments []*Tensor) bool {
	own := in.spanIn(t)
	for i := range g.inputs {
		other := &g.inputs[i]
		writes, sharesGrad := in.buffer.Written || other.buffer.Written, in.hasGradSlot && other.hasGradSlot
		if other == in || !writes && !sharesGrad {
			continue
		}
		if u := other.find(arguments); u != nil && (sharesGrad && u == t || writes && own.overlaps(other.spanIn(u))) {
			return true
		}
	}
	return slices.ContainsFunc(g.storages, func(fixed fixedStorage) bool {
		return (in.buffer.Written || fixed.buffer.Written) && own.overlaps(span{fixed.storage, 0, fixed.buffer.Bytes})
	})
}

// span is a range of bytes in a storage.
type span struct {
	storage       *device.Storage
	offset, bytes int
}

func (in *binding) spanIn(t *Tensor) span {
	if in.isArgument() {
		return span{t.storage, t.offset * t.dtype.Size(), in.buffer.Bytes}
	}
	return span{t.storage, 0, in.buffer.Bytes}
}

// overlaps compares addresses, since two storages can lie over the same foreign memory.
func (a span) overlaps(b span) bool {
	if a.storage != b.storage && (a.storage.Absent || b.storage.Absent || a.storage.Device != b.storage.Device) {
		return false
	}
	from, to := a.storage.Addr+uintptr(a.offset), b.storage.Addr+uintptr(b.offset)
	return max(from, to) < min(from+uintptr(a.bytes), to+uintptr(b.bytes))
}

func (in *binding) fits(t *Tensor) bool {
	if !in.form.sameLayout(t) || t.RequiresGrad() != in.form.requiresGrad || t.flags&(ofData|unversioned) != in.form.marks {
		return false
	}
	if in.isArgument() {
		return (!in.hasGradSlot || t.GradFn() == nil) && (!in.isPlaced || t.offset == in.form.offset)
	}
	// If the embedder's program has dropped a captured tensor, the function would now use another in
	// its place.
	return t.offset == in.form.offset && t.storage.Bytes >= in.buffer.Bytes && t.Edge() == in.edge &&
		(!in.hadPeer || in.tensor.hasPeer())
}

// UnseenOffset returns what to add to t's Offset to get its real storage offset. That is 0, except
// while tracing: an argument's proxy has a storage that begins at its first element. Asking adds a
// guard, so that the graph fits only arguments with the same offset.
func (s InternalScope) UnseenOffset(t *Tensor) int {
	if r := tracerOf(s.Scope); r != nil {
		for i := range r.graph.inputs {
			if in := &r.graph.inputs[i]; in.isArgument() && in.buffer.Moves && in.buffer == r.buffers[t.live()] {
				in.isPlaced = true
				return in.form.offset * in.form.dtype.Size() / t.dtype.Size()
			}
		}
	}
	return 0
}
