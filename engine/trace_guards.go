package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// source names a tensor in a run: a captured one, or else an argument; or the gradient of either.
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

// binding is a tensor whose memory is a given buffer, and what the graph takes for granted about it.
// An argument's buffer begins at its first element; any other's is its whole storage.
type binding struct {
	source
	buffer *graph.Buffer
	form   form
	// edge, which is uncounted, is a captured tensor's.
	edge Edge
	// hooks are those on a captured tensor's gradient, as the function left them.
	hooks      []*HookHandle
	isModified bool
	// hasGradSlot is set if the function uses the tensor's Grad, for which an argument must be a leaf.
	hasGradSlot bool
	// hadPeer is set if the embedder had an object for a captured tensor.
	hadPeer bool
	// isPlaced is set if the function depends on where an argument lies in its storage.
	isPlaced bool
}

// fixedStorage is memory that the function reached without a tensor that the tracer met.
type fixedStorage struct {
	buffer  *graph.Buffer
	storage *device.Storage
}

// Fits reports whether the graph can run on the arguments. They, and the tensors that it captured,
// must have the shapes, strides, dtypes, devices and requires-grad flags that it was traced with.
// An argument may not share memory that is written with another tensor that the function uses.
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
	return g.Internal().Entangled(arguments) == nil
}

// missesHooks reports whether a backward pass in the function would now call other hooks of t.
func (g *Graph) missesHooks(in *binding, t *Tensor) bool {
	return g.runsBackward && !in.isGrad && !slices.Equal(in.hooks, t.Edge().Node.hookHandles())
}

// Entangled lists the arguments that break one of the graph's assumptions: that a write to one tensor,
// or to its Grad, leaves the others alone, and that a backward pass finds no hook on an argument.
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
	// A captured tensor that its program has let go of has been replaced by another.
	return t.offset == in.form.offset && t.storage.Bytes >= in.buffer.Bytes && t.Edge() == in.edge &&
		(!in.hadPeer || in.tensor.hasPeer())
}

// UnseenOffset returns how many elements of t's storage lie before those that the
// scope can see. While tracing, an argument's storage seems to begin at its first element, and a
// graph that has asked fits only arguments that lie at the same place.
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
