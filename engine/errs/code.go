package errs

// Code tells apart the failures that something acts on, so that nothing has to read a message.
// Python finds it on the exception: see gotensor/_errors.py.
type Code string

// The codes.
const (
	BoolArithmetic   Code = "bool-arithmetic"    // a bool tensor is subtracted or negated
	ByteMask         Code = "byte-mask"          // a mask is uint8
	FloatIndex       Code = "float-index"        // an index is not an integer
	NeedsCopy        Code = "needs-copy"         // the strides allow no such view
	NeedsMemory      Code = "needs-memory"       // a step can't run on a transform's wrapper
	NoGPU            Code = "no-gpu"             // CUDA is asked for, and isn't there
	NoOverload       Code = "no-overload"        // the arguments fit no signature
	Overlap          Code = "overlap"            // an input partly overlaps the output
	ResultTooWide    Code = "result-too-wide"    // the output's dtype can't hold the result's
	SavedTensorWrite Code = "saved-tensor-write" // backward needs a tensor that has been written
	ScalarAsVector   Code = "scalar-as-vector"   // a 0-dim tensor is used as if it had a dimension
	ShapesDiffer     Code = "shapes-differ"      // two shapes hold as many elements, but must be equal
	Untraceable      Code = "untraceable"        // a trace can't record it
)

// With gives the error a code, and returns it.
func (e *Error) With(code Code) *Error {
	e.Code = code
	return e
}

// WithIf is With for a check that several causes fail.
func (e *Error) WithIf(applies bool, code Code) *Error {
	if applies {
		e.Code = code
	}
	return e
}
