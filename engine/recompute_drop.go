package engine

import (
	"hash/crc32"
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// Drop frees the memory of a tensor that was made in [Scope.Recompute], and of its views. Its next use
// computes the same values again, or is an error if an input has changed since. That use modifies the
// tensor, so goroutines that share it must synchronise.
func (s *Scope) Drop(t *Tensor) {
	Require(t)
	st := t.storage
	if y, ok := st.Source.(*symbol); ok && s.IsTracing() && !y.buffer.Given {
		return // A trace plans its own memory.
	}
	s.Internal().RefuseTracing("drop a tensor that was made outside")
	o, ok := st.Source.(*origin)
	switch {
	case !ok:
		panic(errs.New(errs.Runtime, "the tensor can't be computed again: only one made under recompute() can"))
	case st.Absent:
		return
	case st.Fixed:
		panic(errs.New(errs.Runtime, "the tensor's memory is shared with NumPy or another library"))
	case o.hasChanged():
		panic(errs.New(errs.Runtime, "the tensor can't be computed again: it has been modified in place"))
	}
	if readsShared := o.checkInputs(); st.Device.IsCPU() || readsShared {
		o.digest = new(s.checksum(st))
	}
	o.dropMemory()
}

// needs returns those of the producer's inputs that the value depends on.
func (o *origin) needs() []input {
	o.findNeeds.Do(func() {
		_, used := o.producer.program.Toward(o.buffer)
		o.needed = slices.DeleteFunc(slices.Clone(o.producer.inputs), func(in input) bool { return !used[in.buffer.ID] })
	})
	return o.needed
}

func (o *origin) dropMemory() {
	o.leaveMemory()
	st, block := o.storage, o.storage.Block
	st.Block, st.Absent = device.Block{Bytes: block.Bytes}, block.Bytes > 0
	if block.Owner != nil {
		device.WhenIdle(func() { block.Owner.Free(block) })
	}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (s *Scope) checksum(st *device.Storage) uint32 {
	defer s.Internal().SetRecorder(s.Internal().SetRecorder(nil))
	call := s.Enter("")
	defer call.Leave()
	bytes := s.Internal().OnHost(s.Internal().FromStorage(st, dtype.Uint8, Geometry{[]int{st.Bytes}, []int{1}, 0}), dtype.Uint8)
	return crc32.Checksum(device.Slice[byte](bytes.Internal().Address(), st.Bytes), castagnoli)
}

func inputChanged() error {
	return errs.New(errs.Runtime, "a dropped tensor can't be computed again: an input has been modified in place since it was made")
}

// borrow recomputes a saved tensor that was dropped. It keeps its memory until giveBack.
func (p *pass) borrow(t *Tensor) {
	if o, ok := t.storage.Source.(*origin); ok && t.storage.Absent && !p.scope.IsTracing() {
		for _, st := range o.recompute(true) {
			p.borrowed = append(p.borrowed, st.Retain())
		}
	}
}

// giveBack drops the borrowed storages that the rest of the pass can't need. The nodes that have yet to
// run have sequence numbers up to the given one, and none has saved a tensor that is newer than itself.
func (p *pass) giveBack(sequence uint64) {
	dropped := false
	p.borrowed = slices.DeleteFunc(p.borrowed, func(st *device.Storage) bool {
		o := currentOrigin(st)
		if o != nil && sequence > o.producer.nodesBefore && st.Shared() {
			return false
		}
		if o != nil && !st.Fixed {
			o.dropMemory()
			dropped = true
		}
		st.Release()
		return true
	})
	// Dropped memory is freed only once no call may still hold its address. Between nodes this call
	// holds none, and Rest says so.
	if dropped {
		p.scope.context.Rest()
	}
}
