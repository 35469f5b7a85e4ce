package engine

import (
	"slices"
	"sync"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// Clone returns a copy of t, through which gradients flow.
func (s *Scope) Clone(t *Tensor, format MemoryFormat) *Tensor {
	return s.copyAs("CloneBackward0", t, Options{}, format, false)
}

// Conversion says what [Scope.Convert] changes. A field that is not given stays as it is.
type Conversion struct {
	DType  dtype.DType
	Device Device
	Format MemoryFormat
	// Pinned asks for page-locked host memory.
	Pinned bool
	// Copy asks for a copy even if nothing changes.
	Copy bool
	// Async lets a copy between a GPU and pinned memory return before it is complete.
	Async bool
}

// Convert returns t in another dtype, device or format, or t itself if nothing changes.
// Gradients flow through it.
func (s *Scope) Convert(t *Tensor, to Conversion) *Tensor {
	anySparse(t)
	options := Options{DType: to.DType.Or(t.dtype), Device: s.Resolve(to.Device.Or(t.Device())), Pinned: to.Pinned}
	if options == t.Options() && !to.Copy && (to.Format == PreserveFormat || t.HasFormat(to.Format)) {
		return t
	}
	return s.copyAs("ToCopyBackward0", t, options, to.Format, to.Async)
}

// Cast returns t in another dtype, or t itself if it has that one.
func (s *Scope) Cast(t *Tensor, d dtype.DType) *Tensor {
	anySparse(t)
	if t.dtype == d {
		return t
	}
	return s.Convert(t, Conversion{DType: d})
}

// Contiguous returns t if it is contiguous, and otherwise a copy that is.
func (s *Scope) Contiguous(t *Tensor) *Tensor {
	anySparse(t)
	if t.is(contiguous) {
		return t
	}
	return s.Clone(t, ContiguousFormat)
}

func (s *Scope) copyAs(name string, t *Tensor, options Options, format MemoryFormat, async bool) *Tensor {
	if t.IsSparse() {
		return s.passGradient(name, s.copySparse(t, options), t)
	}
	result := s.EmptyLike(t, options, format)
	s.Internal().Copy(result, t, async)
	return s.passGradient(name, result, t)
}

// PassGradient returns result with a node that hands its gradient to every input,
// fitted to the input's shape, dtype and device. That is the gradient of any copy or sum.
// It refuses wrappers, since the node would serve only their own level.
func (s InternalScope) PassGradient(name string, result *Tensor, inputs ...*Tensor) *Tensor {
	for _, t := range inputs {
		t.Internal().RequirePlain()
	}
	return s.passGradient(name, result, inputs...)
}

func (s *Scope) passGradient(name string, result *Tensor, inputs ...*Tensor) *Tensor {
	if s.Tracks(inputs...) {
		node := s.NewNode(name, inputs...)
		node.anyDevice, node.TakesSparse = true, result.IsSparse()
		node.Backward = func(_ *Scope, b *Backward) {
			for i := range b.node.inputs {
				if b.Needs(i) {
					b.Set(i, b.Grad(0))
				}
			}
		}
		node.Attach(result)
	}
	return result
}

// snapshot returns a copy of t with no history.
func (s *Scope) snapshot(t *Tensor) *Tensor { return s.snapshotAs(t, t.dtype) }

func (s *Scope) snapshotAs(t *Tensor, d dtype.DType) *Tensor {
	result := s.EmptyLike(t, Options{DType: d}, PreserveFormat)
	s.Internal().Copy(result, t, false)
	return result
}

// CopyFrom writes src, of any dtype and on any device, into t, broadcasting it.
// Gradients flow through it. With async, a copy between a GPU and pinned memory may return early.
func (s *Scope) CopyFrom(t, src *Tensor, async bool) {
	if anySparse(t, src) && t.Layout() == src.Layout() {
		s.Internal().AssignSparse(t, s.Convert(src, Conversion{DType: t.dtype, Device: t.Device(), Copy: true}))
		return
	}
	Require(t, src)
	var node *Node
	if s.Tracks(t, src) {
		node = s.NewNode("CopyBackwards", t, src)
		node.anyDevice = true
		// A view's base gets its gradient from the node that rebase makes, and would only add these zeros to that.
		isView := t.base != nil
		node.Backward = func(s *Scope, b *Backward) {
			if b.Needs(0) && !isView {
				b.Set(0, s.Zeros(b.Grad(0).shape, b.Grad(0).Options()))
			}
			if b.Needs(1) {
				b.Set(1, b.Grad(0))
			}
		}
	}
	s.BeginWrite(t, node)
	s.Internal().Copy(t, s.Internal().Apart(src, t), async)
	s.EndWrite(t, node)
}

// Copy is CopyFrom unseen by autograd, for tensors that don't overlap.
func (s InternalScope) Copy(t, src *Tensor, async bool) {
	if !strides.ExpandsTo(src.shape, t.shape) {
		panic(errs.New(errs.Runtime, "can't copy shape %s into shape %s",
			strides.Format(src.shape), strides.Format(t.shape)))
	}
	if t.mayWrap() || src.mayWrap() {
		if l := s.TopLevel(t, src); l != nil {
			s.copyAtLevel(l, t, src, async)
			return
		}
	}
	if t.isMeta() {
		return
	}
	if src.isMeta() {
		panic(device.NoData())
	}
	if t.Numel() == 0 {
		return
	}
	if t.Device() != src.Device() && !src.Internal().IsHostScalar() {
		if src.dtype != t.dtype || !src.IsDense() || src.is(pending) {
			packed := s.EmptyLike(src, Options{DType: t.dtype}, PreserveFormat)
			s.Copy(packed, src, false)
			src = packed
		}
		if !t.is(pending) && sameSteps(t.shape, t.strides, strides.Expand(src.shape, src.strides, t.shape)) {
			s.transfer(t, src, async)
			return
		}
		moved := s.EmptyLike(src, t.Options(), PreserveFormat)
		s.transfer(moved, src, false)
		src = moved
	}
	s.Map(device.Pointwise{ID: device.KernelCopy, Common: t.dtype}, t, []*Tensor{src})
}

// hostTrips holds the names of the operators that NoteHostTrip has warned of.
var hostTrips sync.Map

// NoteHostTrip warns, once, that an operator on a GPU's tensors runs on the CPU.
func (s InternalScope) NoteHostTrip(operator string) {
	if device.CUDAOnCPU() {
		return
	}
	if _, reported := hostTrips.LoadOrStore(operator, true); !reported {
		s.context.Warn(operator + " has no CUDA kernel, so it copies its tensors to the CPU and back")
	}
}

// transfer copies between devices, for dense tensors that are laid out alike.
func (s *Scope) transfer(t, src *Tensor, async bool) {
	if s.recorder == nil {
		src.Internal().Address()
	}
	s.prepareOverwrite(t)
	s.Internal().WithValues("transfer", 1, func(s *Scope, tensors []*Tensor) {
		to, from, gpu := tensors[0], tensors[1], tensors[0]
		if to.Device().IsCPU() {
			gpu = from
		}
		to.storage.Restore()
		from.storage.Restore()
		gpu.storage.Backend.Transfer(&s.context, device.Transfer{
			To: to.storage, ToOffset: to.checkedOffset(), From: from.storage, FromOffset: from.checkedOffset(),
			Bytes: from.Numel() * from.dtype.Size(), Async: async,
		})
	}, t, src)
}

// mostJoinedBytes is the size of result above which a kernel launch for each part costs little beside
// the copying.
const mostJoinedBytes = 64 << 10

// JoinSmall is the fast path of concatenation: it copies the parts along a dimension into out, which is
// new and contiguous, unseen by autograd. It does nothing and reports false unless out is small and on
// the CPU, the parts are contiguous and of its dtype, and no recorder is active.
func (s InternalScope) JoinSmall(out *Tensor, parts []*Tensor, dim int) bool {
	total := out.storage.Bytes
	if s.recorder != nil || total == 0 || total > mostJoinedBytes || !out.Device().OnHost() ||
		slices.ContainsFunc(parts, func(t *Tensor) bool { return t.dtype != out.dtype || t.flags&(contiguous|pending) != contiguous }) {
		return false
	}
	rows, to := strides.Count(out.shape[:dim]), device.Slice[byte](out.Internal().Address(), total)
	pitch := total / rows
	for _, t := range parts {
		from := device.Slice[byte](t.Internal().Address(), t.Numel()*t.dtype.Size())
		width := len(from) / rows
		for row := 0; row < rows && width > 0; row++ {
			copy(to[row*pitch:][:width], from[row*width:])
		}
		to = to[width:]
	}
	return true
}

// JoinAtOnce is JoinSmall by one kernel: on a GPU, or for a large and dense out whose parts lie side by side in many rows.
// While kernels are recorded it declines, since separate copies can be fused.
func (s InternalScope) JoinAtOnce(out *Tensor, parts []*Tensor, dim int) (joined bool) {
	joiner, isJoiner := out.storage.Backend.(device.Joiner)
	if s.recorder != nil || s.defers || out.Numel() == 0 || !out.Device().OnHost() && !isJoiner || out.dtype.IsComplex() ||
		slices.ContainsFunc(parts, func(t *Tensor) bool { return t.dtype != out.dtype || t.flags&pending != 0 }) {
		return false
	}
	operands := append(make([]InternalOperand, 0, 1+len(parts)), out.Internal().Operand())
	for _, t := range parts {
		operands = append(operands, t.Internal().Operand())
	}
	s.launchNow(1, func(l *graph.Launch) {
		if isJoiner {
			joiner.Join(l.Context, l.Operands[0], l.Operands[1:], dim)
		}
		joined = isJoiner || cpu.Join(l.Context, l.Operands[0], l.Operands[1:], dim)
	}, operands)
	return joined
}
