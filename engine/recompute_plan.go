package engine

import (
	"slices"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/graph"
)

// recomputation is a plan for computing a dropped value from what is still in memory.
type recomputation struct {
	// order ends with the wanted value, and has each after those that it needs.
	order []*origin
	jobs  map[*origin]*job
}

// job computes one value.
type job struct {
	steps  []*graph.Step
	used   []bool
	inputs []input
	// value holds a reference to the result. users counts the jobs that have yet to read it, and the
	// last of them takes the reference over.
	value *device.Storage
	users int
}

func (o *origin) isInMemory() bool { return o.storage != nil && !o.storage.Absent }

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
	noteLink()
	j := &job{inputs: o.needs()}
	j.steps, j.used = o.producer.program.Toward(o.buffer)
	plan.jobs[o] = j
	for _, in := range j.inputs {
		if in.origin != nil && !in.origin.isInMemory() {
			missing = append(missing, in.origin)
		}
	}
	return missing
}

// Restore computes the value, and frees all intermediate values.
func (o *origin) Restore(*device.Storage) { o.recompute(false) }

// recompute computes the value, and returns the storages that it gave memory. With waypoints, it also
// keeps the dropped values at a half of the chain, three quarters and so on. A backward pass over a
// chain of n then takes n log n steps, not n².
func (o *origin) recompute(waypoints bool) (restored []*device.Storage) {
	readsShared, plan := o.checkInputs(), planRecomputation(o)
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
		if readsShared && k.buffer.Written && (k.digest == nil || *k.digest != s.checksum(plan.jobs[k].value)) {
			panic(inputChanged())
		}
	}
	for _, k := range kept {
		if k.storage == nil || !k.storage.Absent { // A signal handler has freed or restored it meanwhile.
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
		// The caller may use the value on another stream.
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
