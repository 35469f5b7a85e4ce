package typeobj

import (
	"gotensor/engine/device"
	"gotensor/internal/cpy"
)

// ObjectCost is about what making or reading one Python object costs, for [device.Context.Spend].
const ObjectCost = 4096

// host is a call as the back ends see it.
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

func (h *host) Warn(message string) { h.Call.Warn(message) }

// resident is the host of work that keeps the GIL.
type resident struct{}

func init() { device.Resident, device.Exclusive = resident{}, exclusive{} }

func (resident) Leave()              {}
func (resident) Return()             {}
func (resident) Interruption() error { return cpy.PendingSignal() }
func (resident) Warn(string)         {}

// exclusive is the host of work that no Python code may come between, since that could yield the GIL.
type exclusive struct{ resident }

func (exclusive) Interruption() error { return cpy.PendingCtrlC() }
