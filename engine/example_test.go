package engine_test

import (
	"fmt"
	"log"

	"gotensor/engine"
	"gotensor/engine/dtype"
)

// A scope returns misuse as an error.
func ExampleRun() {
	err := engine.Run(func(s *engine.Scope) {
		s.Item(engine.FromSlice(s, []float32{1, 2}))
	})
	fmt.Println(err)
	// Output: only a tensor with one element is a number, got shape [2]
}

// A tensor that is full grows by 40%, so few appends copy it.
func ExampleScope_Append() {
	err := engine.Run(func(s *engine.Scope) {
		points := s.Empty([]int{0, 2}, engine.Options{DType: dtype.Int64})
		points.SetName("points")
		for i := range int64(6) {
			s.Append(points, engine.FromSlice(s, []int64{i, i * i}))
		}
		fmt.Println(s.DebugString(points, 6))
		s.ShrinkTo(points, 2)
		fmt.Println(points.Shape(), points.Capacity())
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// "points", int64 tensor of shape [6, 2] on cpu: [0, 0, 1, 1, 2, 4, ...]
	// [2 2] 7
}
