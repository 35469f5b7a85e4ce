package typeobj

import (
	"gotensor/engine/device"
	"gotensor/internal/cpy"
)

// ObjectCost is about what making or reading one Python object costs, for [device.Context.Spend].
const ObjectCost = 4096

// host is a Call as a [device.Host]: through it, a long kernel releases the GIL, takes it back, and
// checks for signals.
type host Call

func (h *host) Leave() {
	h.watch.note((*Call)(h))
	h.awayThread = h.Thread()
	h.Call.Leave()
}

func (h *host) Return() {
	h.Resume()
	h.watch.check((*Call)(h))
}

func (h *host) Interruption() error {
	h.Resume()
	defer h.Call.Leave()
	return cpy.PendingSignal()
}

// Warn runs Python code, which lets other threads in as Leave does.
func (h *host) Warn(message string) {
	h.watch.note((*Call)(h))
	h.Call.Warn(message)
	h.watch.check((*Call)(h))
}

// resident is the [device.Host] for work that keeps the GIL, but can be interrupted by signals.
type resident struct{}

func init() { device.Resident, device.Exclusive = resident{}, exclusive{} }

func (resident) Leave()              {}
func (resident) Return()             {}
func (resident) Interruption() error { return cpy.PendingSignal() }
func (resident) Warn(string)         {}

// exclusive is the [device.Host] for work during which no Python code may run, not even a signal
// handler, since that could let another thread take the GIL.
type exclusive struct{ resident }

func (exclusive) Interruption() error { return cpy.PendingCtrlC() }
