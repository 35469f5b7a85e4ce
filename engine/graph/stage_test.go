package graph

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
)

type capturing struct {
	device.Backend
	device.Capturer
}

func TestACaptureDependsOnNoAddressThatMoves(t *testing.T) {
	program, gpu := new(Program), &capturing{}
	add := func(b Buffer) *Buffer {
		b.Bytes, b.Device, b.Backend = 4, device.Device{Kind: device.KindCUDA}, gpu
		return program.Add(&b)
	}
	argument, weight := add(Buffer{Given: true, Moves: true}), add(Buffer{Given: true})
	grad, loss := add(Buffer{Kept: true}), add(Buffer{Kept: true})
	launches := func(out *Buffer) {
		for range kernelsPerCopyOut {
			program.Steps = append(program.Steps, &Step{Backend: gpu, Written: 1, Views: []View{out.whole(), argument.whole(), weight.whole()}})
		}
	}
	launches(grad)
	program.Steps = append(program.Steps, &Step{Views: []View{grad.whole()}, CanWait: true})
	launches(loss)

	var outside [][]int
	for _, s := range Compile(new(device.Context), program).segments {
		if s.capturer != nil {
			outside = append(outside, s.outside)
		}
	}
	assert.Equal(t, [][]int{{weight.ID}}, outside)
}
