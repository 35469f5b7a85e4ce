package engine

import (
	"hash/crc32"
	"slices"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// Drop frees the memory of a tensor that was made in [Scope.Recompute], and of its views.
// Its next use computes the same values again, or is an error if an input has changed since.
// That use counts as a change of the tensor, for goroutines that share it.
func (s *Scope) Drop(t *Tensor) {
	Require(t)
	st := t.storage
	if y, ok := st.Source.(*symbol); ok && s.IsTracing() && !y.buffer.Given {
		return // A trace plans its own memory.
	}
	s.RefuseTracing("drop a tensor that was made outside")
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
	if plan := planRecomputation(o); st.Device.IsCPU() || plan.readsShared {
		o.digest = new(s.checksum(st))
	}
	dropMemory(st)
}

func dropMemory(st *device.Storage) {
	block := st.Block
	st.Block, st.Absent = device.Block{Bytes: block.Bytes}, block.Bytes > 0
	if block.Owner != nil {
		device.WhenIdle(func() { block.Owner.Free(block) })
	}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (s *Scope) checksum(st *device.Storage) uint32 {
	defer s.SetRecorder(s.SetRecorder(nil))
	call := s.Enter("")
	defer call.Leave()
	bytes := s.OnHost(s.FromStorage(st, dtype.Uint8, Geometry{[]int{st.Bytes}, []int{1}, 0}), dtype.Uint8)
	return crc32.Checksum(device.Slice[byte](bytes.Address(), st.Bytes), castagnoli)
}

// recomputation is the way to a dropped value from what is still in memory.
type recomputation struct {
	// order ends with the wanted value, and has each after those that it needs.
	order []*origin
	jobs  map[*origin]*job
	// readsShared is set if another library can write an input, which leaves no trace.
	readsShared bool
}

// job computes one value.
type job struct {
	steps  []*graph.Step
	used   []bool
	inputs []input
	// value is counted, and goes when users, the jobs that have yet to read it, falls to 0.
	value *device.Storage
	users int
}

func inputChanged() error {
	return errs.New(errs.Runtime, "a dropped tensor can't be computed again: an input has been modified in place since it was made")
}

func (o *origin) isInMemory() bool { return o.storage != nil && !o.storage.Absent }

// planRecomputation panics if an input has changed.
func planRecomputation(wanted *origin) *recomputation {
	plan := &recomputation{jobs: map[*origin]*job{}}
	type visit struct {
		origin *origin
		done   bool
	}
	for pending := []visit{{origin: wanted}}; len(pending) > 0; {
		next := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; next.done {
			plan.order = append(plan.order, next.origin)
		} else if plan.jobs[next.origin] == nil {
			pending = append(pending, visit{next.origin, true})
			for _, missing := range plan.add(next.origin) {
				pending = append(pending, visit{origin: missing})
			}
		}
	}
	for _, j := range plan.jobs {
		for _, in := range j.inputs {
			if needed := plan.jobs[in.origin]; needed != nil {
				needed.users++
			}
		}
	}
	return plan
}

// add makes an origin's job, and returns the inputs that have to be computed for it.
func (plan *recomputation) add(o *origin) (missing []*origin) {
	j := new(job)
	j.steps, j.used = o.producer.program.Toward(o.buffer)
	plan.jobs[o] = j
	for _, in := range o.producer.inputs {
		if !j.used[in.buffer.ID] {
			continue
		}
		j.inputs = append(j.inputs, in)
		switch {
		case in.origin == nil && in.storage.Writes != in.writes:
			panic(inputChanged())
		case in.origin == nil:
			plan.readsShared = plan.readsShared || in.storage.Fixed || in.storage.IsForeign()
		case in.origin.hasChanged() && !in.buffer.Written:
			panic(inputChanged())
		case in.origin.isInMemory():
			plan.readsShared = plan.readsShared || in.origin.storage.Fixed
		default:
			missing = append(missing, in.origin)
		}
	}
	return missing
}

// Restore computes the value, and keeps none of the others that it takes on the way.
func (o *origin) Restore(*device.Storage) { o.recompute(false) }

// recompute returns the storages that it gave memory. With waypoints, those include dropped inputs
// at half the way, three quarters and so on: walking a chain of n backward then takes n log n steps.
func (o *origin) recompute(waypoints bool) (restored []*device.Storage) {
	plan := planRecomputation(o)
	defer plan.release()
	dropped := slices.DeleteFunc(slices.Clone(plan.order), func(o *origin) bool { return o.storage == nil })
	kept := []*origin{o}
	for left := len(dropped) / 2; waypoints && left > 0; left /= 2 {
		kept = append(kept, dropped[len(dropped)-1-left])
	}
	for _, k := range kept {
		plan.jobs[k].users++
	}
	var s Scope
	defer s.Close()
	s.context.Host = device.Resident
	for _, next := range plan.order {
		plan.run(&s, next)
	}
	for _, k := range kept {
		if plan.readsShared && k.buffer.Written && (k.digest == nil || *k.digest != s.checksum(plan.jobs[k].value)) {
			panic(inputChanged())
		}
	}
	for _, k := range kept {
		if k.storage == nil || !k.storage.Absent { // A signal's handler has come between.
			continue
		}
		value := plan.jobs[k].value
		k.storage.Block, k.storage.Absent, value.Block = value.Block, false, device.Block{}
		restored = append(restored, k.storage)
	}
	return restored
}

func (plan *recomputation) run(s *Scope, o *origin) {
	p, j := o.producer, plan.jobs[o]
	s.context.Streams = p.streams
	r := s.newReplay(make([]graph.Place, len(p.program.Buffers)))
	defer r.release()
	for _, b := range p.program.Buffers {
		if j.used[b.ID] && (!b.Given || b.Written) {
			if r.hold(b, b.NewStorage(&s.context), 0); b.Initial != nil {
				b.Fill(&s.context, r.launch.Frame[b.ID], graph.Place{Storage: b.Initial})
			}
		}
	}
	for _, in := range j.inputs {
		if from := plan.take(in); in.buffer.Written {
			in.buffer.Fill(&s.context, r.launch.Frame[in.buffer.ID], graph.Place{Storage: from})
			from.Release()
		} else {
			r.hold(in.buffer, from, 0)
		}
	}
	for _, step := range j.steps {
		r.launch.Do(step)
	}
	j.value = r.launch.Frame[o.buffer.ID].Storage.Retain()
	if o.buffer.Backend != cpu.Backend && p.streams != nil && *p.streams != [device.MaxDevices]device.Stream{} {
		// Whoever asked may be on another stream.
		o.buffer.Backend.Synchronize(&s.context)
	}
}

// take returns a reference to the storage that holds an input.
func (plan *recomputation) take(in input) *device.Storage {
	j := plan.jobs[in.origin]
	switch {
	case in.origin == nil:
		in.storage.Restore()
		return in.storage.Retain()
	case j == nil:
		return in.origin.storage.Retain()
	}
	value := j.value
	if j.users--; j.users == 0 {
		j.value = nil
		return value
	}
	return value.Retain()
}

func (plan *recomputation) release() {
	for _, j := range plan.jobs {
		if j.value != nil {
			j.value.Release()
		}
	}
}

// borrow gives a dropped tensor that a node saved its memory, until giveBack.
func (p *pass) borrow(t *Tensor) {
	if o, ok := t.storage.Source.(*origin); ok && t.storage.Absent && !p.scope.IsTracing() {
		for _, st := range o.recompute(true) {
			p.borrowed = append(p.borrowed, st.Retain())
		}
	}
}

// giveBack drops again what no node up to the given one can have saved.
func (p *pass) giveBack(sequence uint64) {
	dropped := false
	p.borrowed = slices.DeleteFunc(p.borrowed, func(st *device.Storage) bool {
		o := currentOrigin(st)
		if o != nil && sequence > o.producer.nodesBefore && st.Shared() {
			return false
		}
		if o != nil && !st.Fixed {
			dropMemory(st)
			dropped = true
		}
		st.Release()
		return true
	})
	// Dropped memory waits for the callers that may hold its address. Between nodes, this one holds none.
	if dropped {
		p.scope.context.Rest()
	}
}
