package ops

import (
	"gotensor/engine"
)

// hostTrip takes an operator that has no GPU kernel to the CPU, and its results back.
type hostTrip struct {
	// home is the device of the operator's tensors.
	home engine.Device
}

// leaveForHost replaces each tensor, which may be nil, with one on the CPU.
func leaveForHost(s *Scope, operator string, tensors ...**Tensor) hostTrip {
	var present []*Tensor
	for _, t := range tensors {
		if *t != nil {
			present = append(present, *t)
		}
	}
	home := leaderOf(present).Device()
	if !home.IsCPU() {
		s.NoteHostTrip(operator)
		for _, t := range tensors {
			if *t != nil {
				*t = moveTo(s, *t, engine.CPU())
			}
		}
	}
	return hostTrip{home}
}

// back replaces each result, which may be nil, with one on the operator's device.
func (trip hostTrip) back(s *Scope, results ...**Tensor) {
	for _, t := range results {
		if *t != nil {
			*t = moveTo(s, *t, trip.home)
		}
	}
}
