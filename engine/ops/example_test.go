package ops_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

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

// gonum reads a tensor where it lies, and its result comes back as a copy.
func ExampleAsMatrix() {
	err := engine.Run(func(s *engine.Scope) {
		m := ops.AsMatrix(s, engine.FromSlice(s, []float32{1, 2, 3, 4}, 2, 2))
		fmt.Printf("determinant %.0f\n", mat.Det(m))

		var product mat.Dense
		product.Mul(m, m.T())
		fmt.Println(engine.ToSlice[float64](s, ops.FromMatrix(s, &product)))
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// determinant -2
	// [5 11 11 25]
}

// A dropped tensor gives up its memory, and is computed again when it is next used.
func Example_recompute() {
	err := engine.Run(func(s *engine.Scope) {
		x := engine.FromSlice(s, []float32{1, 2, 3})
		var squares *ops.Tensor
		s.Recompute(func() { squares = ops.Mul(s, x, x) })
		s.Drop(squares)
		fmt.Println(squares.IsAllocated())
		fmt.Println(engine.ToSlice[float32](s, squares))
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// false
	// [1 4 9]
}

// A traced function is called once. Its graph then runs on any arguments of the same shapes.
func Example_trace() {
	err := engine.Run(func(s *engine.Scope) {
		model := []*ops.Tensor{s.Empty([]int{3}, engine.Options{})}
		graph := s.Trace(model, func(s *engine.Scope, x []*ops.Tensor) []*ops.Tensor {
			fmt.Println("tracing")
			return []*ops.Tensor{ops.Relu(s, ops.Mul(s, x[0], s.Number(dtype.Float(2))))}
		})
		defer graph.Release()
		for _, values := range [][]float32{{-1, 0, 1}, {3, -4, 5}} {
			results := graph.Run(s, []*ops.Tensor{engine.FromSlice(s, values)})
			fmt.Println(engine.ToSlice[float32](s, results[0]))
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// tracing
	// [0 0 2]
	// [6 0 10]
}
