package cuda

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

const classCount, ignoredClass = 5, 2

// labelsOf takes the classes and their weights from the last two operands.
func labelsOf(o []device.Operand) *device.Labels {
	return &device.Labels{Classes: o[len(o)-2], Weights: o[len(o)-1], Count: classCount, Ignored: ignoredClass}
}

func sampleWeight(o []hostOperand, at []int) (class int, weight float64) {
	if class = int(o[len(o)-2].get(at...)); class == ignoredClass {
		return 0, 0
	}
	return class, o[len(o)-1].get(class)
}

func checkLosses(t *testing.T, d dtype.DType, batch, places int) {
	scores, classes := scrambled(d, small, batch, classCount, places), dense(dtype.Int64, integers(0, classCount-1), batch, places)
	weights, total := scrambled(d, integers(1, 3), classCount), dense(d.Compute(), among(4), 1)
	loss := func(o []hostOperand, at []int) float64 {
		class, weight := sampleWeight(o, at)
		return -weight * o[2].get(at[0], class, at[1])
	}
	agree(t, exact, defined(func(b *Backend, c *device.Context, o []device.Operand) {
		b.PickLosses(c, o[0], device.Operand{}, o[2], labelsOf(o), false)
	},
		func(o []hostOperand) { o[0].fill(func(at []int) float64 { return loss(o, at) }) }), dense(d, small, batch, places), total, scores, classes, weights)
	agree(t, 1, defined(func(b *Backend, c *device.Context, o []device.Operand) {
		b.PickLosses(c, o[0], o[1], o[2], labelsOf(o), true)
	},
		func(o []hostOperand) {
			sum, total := 0.0, 0.0
			o[3].each(func(at []int) {
				_, weight := sampleWeight(o, at)
				sum, total = sum+loss(o, at), total+weight
			})
			o[0].set(sum / total)
			o[1].set(total)
		}), dense(d, small, 1), total, scores, classes, weights)
	agree(t, exact, defined(func(b *Backend, c *device.Context, o []device.Operand) {
		b.LossSlopes(c, o[0], o[1], o[2], o[3], labelsOf(o))
	},
		func(o []hostOperand) {
			o[0].each(func(at []int) {
				class, weight := sampleWeight(o, at)
				o[0].set(-weight*o[2].get(at[0]*places+at[1])/o[3].get(), at...)
				o[1].set(float64(class), at...)
			})
		}), dense(d, small, batch, places), classes, scrambled(d, small, batch*places), total, classes, weights)
}

func TestLossesAreThoseOfEachSamplesClass(t *testing.T) {
	eachFloat(t, func(t *testing.T, d dtype.DType) {
		checkLosses(t, d, 1, 1)
		checkLosses(t, d, 7, 13)
	})
	checkLosses(t, dtype.Float32, 9001, 1)
}

func TestABadLabelIsReported(t *testing.T) {
	d := dtype.Float32
	err := raised(t, func() {
		runOn(Open(0), defined(func(b *Backend, c *device.Context, o []device.Operand) {
			b.PickLosses(c, o[0], device.Operand{}, o[1], labelsOf(o), false)
		}, nil),
			dense(d, small, 1, 1), dense(d, small, 1, classCount, 1), dense(dtype.Int64, among(1<<40), 1, 1), dense(d, small, classCount))
	})
	assert.ErrorContains(t, err, "index 1099511627776 is out of range for dimension 1 of size 5")
}
