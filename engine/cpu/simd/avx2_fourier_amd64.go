//go:build !noasm

package simd

func installFourier() {
	TransposePairs = func(out *float64, outStep int, in *float64, inStep, width, height int) {
		if min(width, height) < 2 {
			transposePairs(out, outStep, in, inStep, width, height)
		} else {
			transposePairs64(out, outStep, in, inStep, width, height)
		}
	}
	AddComplexProducts = func(n int, out, a, b, c *float32, s float64) {
		whole := n &^ 3
		if whole > 0 {
			addComplexProducts64(whole, out, a, b, c, s)
		}
		addComplexProducts(n-whole, Offset(out, whole), Offset(a, whole), Offset(b, whole), Offset(c, whole), s)
	}
	f32 := &fourier32
	f32.Odd, f32.Weigh, f32.Multiply, f32.UntangleRows, f32.Untangle = oddButterflies32, weigh32, multiplyComplex32, untangleRows32, untangle32
	f32.Pass = [...]Pass[float32]{2: pass2x32, 3: pass3x32, 4: pass4x32, 5: pass5x32, 7: pass7x32, 8: pass8x32}
	f32.LastPass = [...]LastPass[float32]{
		1: lastPass1x32, 2: lastPass2x32, 3: lastPass3x32, 4: lastPass4x32, 5: lastPass5x32, 7: lastPass7x32, 8: lastPass8x32,
	}
	f64 := &fourier64
	f64.Odd, f64.Weigh, f64.Multiply, f64.UntangleRows, f64.Untangle = oddButterflies64, weigh64, multiplyComplex64, untangleRows64, untangle64
	f64.Pass = [...]Pass[float64]{2: pass2x64, 3: pass3x64, 4: pass4x64, 5: pass5x64, 7: pass7x64, 8: pass8x64}
	f64.LastPass = [...]LastPass[float64]{
		1: lastPass1x64, 2: lastPass2x64, 3: lastPass3x64, 4: lastPass4x64, 5: lastPass5x64, 7: lastPass7x64, 8: lastPass8x64,
	}
}
