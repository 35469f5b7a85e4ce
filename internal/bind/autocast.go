package bind

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// precision says what autocast converts an operator's floating tensors to.
type precision uint8

const (
	unchanged precision = iota
	lowered             // the autocast dtype
	full                // float32
	widest              // float32 if any of them is
)

// precisions holds an operator's precision on the CPU and on CUDA, as Thread.Autocast is ordered.
type precisions [2]precision

const (
	onCPU = iota
	onCUDA
)

func autocastIndex(on engine.Device) int {
	if on.IsCUDA() {
		return onCUDA
	}
	return onCPU
}

// chooseCasts decides what the matched overload's tensors are converted to.
func (c *call) chooseCasts() {
	var casts [2]dtype.DType
	for kind, to := range c.Thread().Autocast {
		switch p := c.overload.autocast[kind]; {
		case to == 0:
		case p == lowered:
			casts[kind] = dtype.DType(to)
		case p == full || p == widest && c.hasFloat32():
			casts[kind] = dtype.Float32
		}
	}
	c.casts = casts
}

func (c *call) hasFloat32() bool {
	for i, p := range c.overload.params {
		if p.IsTensor() && c.given(i) && c.tensor(i).DType() == dtype.Float32 {
			return true
		}
	}
	return false
}

// autocast converts an argument as chooseCasts decided. Float64 and the meta device are always left alone.
func (c *call) autocast(t *engine.Tensor) *engine.Tensor {
	to := c.casts[autocastIndex(t.Device())]
	if to == dtype.None || !t.DType().IsFloat() || t.DType() == dtype.Float64 || t.Device().IsMeta() {
		return t
	}
	return c.scope.Cast(t, to)
}

func init() { register(autocastEntries) }

var autocastEntries = []entry{
	{
		forms: function, signature: "_autocast(Device device) -> DType?",
		doc: "The dtype that this thread's products are lowered to on a kind of device, if any.",
		run: func(c *call) {
			if to := c.Thread().Autocast[autocastIndex(c.device(0))]; to != 0 {
				c.returnDType(dtype.DType(to))
			}
		},
	},
	{
		forms: function, signature: "_set_autocast(Device device, DType? dtype) -> None",
		doc: "Sets that dtype. None turns autocast off.",
		run: func(c *call) {
			if c.given(1) && !c.dtype(1).IsFloat() {
				panic(errs.New(errs.Value, "autocast needs a floating dtype, got %s", c.dtype(1)))
			}
			c.Thread().Autocast[autocastIndex(c.device(0))] = uint8(c.dtype(1))
		},
	},
}
