package engine_test

import (
	"fmt"
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine"
	"gotensor/engine/dtype"
)

func ExampleScope_FromPointer() {
	values := make([]float32, 4)
	var pinner runtime.Pinner
	pinner.Pin(&values[0])
	err := engine.Run(func(s *engine.Scope) {
		options := engine.PointerOptions{DType: dtype.Float32, Strides: []int{2}, OnRelease: pinner.Unpin}
		s.Internal().Fill(s.FromPointer(uintptr(unsafe.Pointer(&values[0])), []int{2}, options), dtype.Int(7))
	})
	fmt.Println(values, err)
	// Output: [7 0 7 0] <nil>
}

func TestForeignMemoryIsReleasedOnceAfterItsLastView(t *testing.T) {
	memory, releases := vector(newScope(t), 1, 2, 3), 0
	options := engine.PointerOptions{DType: dtype.Float64, OnRelease: func() { releases++ }}
	var view *engine.Tensor
	require.NoError(t, engine.Run(func(s *engine.Scope) {
		view = s.Expand(s.FromPointer(memory.Internal().Address(), []int{3}, options), []int{2, 3}).Retain()
	}))
	assert.Equal(t, 0, releases)
	view.Release()
	assert.Equal(t, 1, releases)
}

func TestRefusedForeignMemoryStaysTheCallers(t *testing.T) {
	address := vector(newScope(t), 1, 2, 3).Internal().Address()
	for cause, c := range map[string]struct {
		address uintptr
		options engine.PointerOptions
	}{
		"needs a dtype":      {address, engine.PointerOptions{}},
		"is not the address": {0, engine.PointerOptions{DType: dtype.Float64}},
		"can't be negative":  {address, engine.PointerOptions{DType: dtype.Float64, Strides: []int{-1}}},
		"differ in length":   {address, engine.PointerOptions{DType: dtype.Float64, Strides: []int{}}},
	} {
		c.options.OnRelease = func() { t.Errorf("released, although it %s", cause) }
		assert.ErrorContains(t, engine.Run(func(s *engine.Scope) { s.FromPointer(c.address, []int{3}, c.options) }), cause)
	}
}
