package engine

import (
	"sync"

	"gotensor/engine/device"
)

// A value can be computed again if nothing that it comes from has changed, back to the values that are in
// memory. Each origin caches that finding, so that a chain of drops checks each link once.

// verdict is what checks have found out about an origin. Its epochs are values of [device.WatchEpoch], plus 1
// so that the zero verdict is out of date.
type verdict struct {
	// soundIn is the epoch in which the value was found to be computable, and readsShared belongs to that finding.
	soundIn     uint64
	readsShared bool
	// reliedOnIn is the last epoch in which a check stopped at this value because it was in memory.
	// presumedPrivateIn is the last in which such a check found no shared memory.
	reliedOnIn, presumedPrivateIn uint64
}

// verdicts guards every verdict.
var verdicts sync.Mutex

// checkInputs panics if an input that the value would be computed from has changed. It reports whether
// another library shares an input's memory: writes from there aren't counted, so only a checksum can
// detect them.
func (o *origin) checkInputs() (readsShared bool) {
	verdicts.Lock()
	defer verdicts.Unlock()
	if !o.isSound(device.WatchEpoch.Load() + 1) {
		panic(inputChanged())
	}
	return o.verdict.readsShared
}

// leaveMemory comes before the value is freed or dropped. The checks that stopped here now go on to its
// inputs, and all verdicts expire if that changes any.
func (o *origin) leaveMemory() {
	verdicts.Lock()
	defer verdicts.Unlock()
	v, epoch := &o.verdict, device.WatchEpoch.Load()+1
	if v.reliedOnIn == epoch && (!o.isSound(epoch) || v.readsShared && v.presumedPrivateIn == epoch) {
		device.WatchEpoch.Add(1)
	}
}

// isSound keeps a list rather than recursing, since a chain can be very long.
func (o *origin) isSound(epoch uint64) bool {
	for pending := []*origin{o}; len(pending) > 0; {
		count := len(pending)
		next := pending[count-1]
		if next.verdict.soundIn == epoch {
			pending = pending[:count-1]
			continue
		}
		for _, in := range next.needs() {
			if in.hasChanged() {
				return false
			}
			if from := in.origin; from != nil && !from.isInMemory() && from.verdict.soundIn != epoch {
				pending = append(pending, from)
			}
		}
		if len(pending) == count {
			next.markSound(epoch)
		}
	}
	return true
}

func (in input) hasChanged() bool {
	if in.origin == nil {
		return in.storage.Writes != in.writes
	}
	return in.origin.hasChanged() && !in.buffer.Written
}

// markSound records a verdict, and watches all that it rests on.
func (o *origin) markSound(epoch uint64) {
	shared := false
	for _, in := range o.needs() {
		switch from := in.origin; {
		case from == nil:
			in.storage.Watched = true
			shared = shared || in.storage.Fixed || in.storage.IsForeign()
		case from.isInMemory():
			shared = shared || from.storage.Fixed
		default:
			shared = shared || from.verdict.readsShared
		}
	}
	o.verdict.soundIn, o.verdict.readsShared = epoch, shared
	for _, in := range o.needs() {
		from := in.origin
		if from == nil || from.storage == nil {
			continue
		}
		if from.storage.Watched = true; from.isInMemory() {
			from.verdict.reliedOnIn = epoch
			if !shared {
				from.verdict.presumedPrivateIn = epoch
			}
		}
	}
}
