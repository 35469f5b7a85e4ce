package cuda

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
)

func TestAnAsyncCopyFromPageableMemoryTakesItsBytesAtOnceAndDoesNotWait(t *testing.T) {
	b, c := Open(0), new(device.Context)
	host, onGPU := upload(c, cpu.Backend, []byte("abcdef")), upload(c, b, []byte("------"))
	defer host.Release()
	defer onGPU.Release()
	b.Transfer(c, device.Transfer{To: onGPU, From: host, ToOffset: 1, FromOffset: 2, Bytes: 3, Async: true})
	clear(device.Slice[byte](host.Addr, 6))
	if onStandin() {
		done, err := b.gpu.StreamDone(b.stream(c))
		require.NoError(t, err)
		assert.False(t, done)
	}
	assert.Equal(t, "-cde--", string(download(c, onGPU)))
}
