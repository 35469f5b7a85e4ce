package engine_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine"
)

// takeAnyTensor lists the methods for which nil means "none", and the accessors that read a field.
var takeAnyTensor = strings.Fields(`Scope.Own Scope.Tracks Scope.NewNode Tensor.Retain Tensor.Release Tensor.Name
	Tensor.Shape Tensor.Strides Tensor.Offset Tensor.Geometry Tensor.Rank Tensor.Size Tensor.Numel Tensor.DType
	Tensor.IsContiguous Tensor.IsDense Tensor.HasFormat Tensor.IsNumber Tensor.Base Tensor.Version Tensor.Shared
	Tensor.RequiresGrad Tensor.RetainsGrad Tensor.Grad Tensor.GradFn Tensor.Edge Tensor.IsConj Tensor.IsNeg
	Tensor.IsInference Tensor.Internal`)

// callWith passes bad as argument number at, a sound tensor for any other, and zero for the rest.
func callWith(s *engine.Scope, method reflect.Method, at int, bad *engine.Tensor) {
	arguments := make([]reflect.Value, method.Type.NumIn())
	for i := range arguments {
		tensor := bad
		if i != at {
			tensor = engine.FromSlice(s, []float32{1, 2})
		}
		arguments[i] = reflect.Zero(method.Type.In(i))
		for _, candidate := range []any{s, tensor, []*engine.Tensor{tensor}} {
			if reflect.TypeOf(candidate) == method.Type.In(i) {
				arguments[i] = reflect.ValueOf(candidate)
			}
		}
	}
	method.Func.Call(arguments)
}

func TestANilOrReleasedTensorIsAnErrorFromTheScope(t *testing.T) {
	var released *engine.Tensor
	require.NoError(t, engine.Run(func(s *engine.Scope) { released = engine.FromSlice(s, []float32{1, 2}) }))
	tensorTypes := []reflect.Type{reflect.TypeOf(released), reflect.SliceOf(reflect.TypeOf(released))}
	for _, of := range []reflect.Type{reflect.TypeFor[*engine.Scope](), tensorTypes[0]} {
		for method := range of.Methods() {
			name := of.Elem().Name() + "." + method.Name
			for at := range method.Type.NumIn() {
				if !slices.Contains(tensorTypes, method.Type.In(at)) || slices.Contains(takeAnyTensor, name) {
					continue
				}
				for cause, bad := range map[string]*engine.Tensor{"got nil": nil, "released": released} {
					if name == "Tensor.SetGrad" && at == 1 && bad == nil {
						continue
					}
					assert.NotPanics(t, func() {
						err := engine.Run(func(s *engine.Scope) { callWith(s, method, at, bad) })
						if name == "Scope.Gradients" {
							cause = ""
						}
						assert.ErrorContains(t, err, cause, "argument %d of %s", at, name)
					}, "argument %d of %s", at, name)
				}
			}
		}
	}
}
