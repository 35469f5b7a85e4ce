package memory

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
)

func TestAGuardedBlockCatchesStrayWrites(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	const size = Alignment - 1
	addr := takeGuarded(size)
	reach := device.Slice[byte](addr, size+2)
	assert.Panics(t, func() { reach[size+1] = 0 }, "on the guard page")

	reach[size] = 0
	assert.Panics(t, func() { putGuarded(addr, size) }, "in the padding")
	reach[size] = filler
	clear(reach[:size])
	putGuarded(addr, size)
	assert.Panics(t, func() { reach[0] = 0 }, "after it was freed")
}
