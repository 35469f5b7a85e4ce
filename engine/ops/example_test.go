package ops_test

import (
	"fmt"
	"log"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/ops"
)

// Gradient descent fits a line to points on y = 2x - 1.
func Example() {
	var scope engine.Scope
	defer scope.Close()
	s := &scope

	x := engine.FromSlice(s, []float32{0, 1, 2, 3}, 4, 1)
	y := engine.FromSlice(s, []float32{-1, 1, 3, 5}, 4, 1)
	weight := ops.Zeros(s, []int{1, 1}, engine.Options{RequiresGrad: true})
	bias := ops.Zeros(s, []int{1}, engine.Options{RequiresGrad: true})

	for range 200 {
		// Try releases each step's tensors, and turns gradients on again.
		err := s.Try(func() {
			loss := ops.MseLoss(s, ops.Linear(s, x, weight, bias), y, "mean")
			s.Backward([]*ops.Tensor{loss}, engine.BackwardOptions{})
			s.SetGradEnabled(false)
			for _, parameter := range []*ops.Tensor{weight, bias} {
				ops.SubInPlace(s, parameter, parameter.Grad(), dtype.Float(0.1))
				parameter.SetGrad(nil)
			}
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("y = %.2fx %+.2f\n", s.Item(weight).Float(), s.Item(bias).Float())
	// Output: y = 2.00x -1.00
}
