package engine

import (
	"fmt"
	"slices"
	"strings"

	"gotensor/engine/strides"
)

// Name returns what SetName gave t, or "".
func (t *Tensor) Name() string {
	if t == nil || t.extras == nil {
		return ""
	}
	return t.extras.name
}

// SetName names t in errors and in graphs.
func (t *Tensor) SetName(name string) {
	if anySparse(t); name != t.Name() {
		t.extra().name = name
	}
}

// mostNamed keeps an error about a long list of tensors readable.
const mostNamed = 8

// withNames returns a call's error, with a description of each named argument added to its message.
func withNames(failure *Error, arguments []*Tensor) *Error {
	var named []string
	for _, t := range arguments {
		if t.Name() == "" || len(named) == mostNamed {
			continue
		}
		if text := fmt.Sprintf("%q is %s %s on %s", t.Name(), t.dtype, strides.Format(t.shape), t.Device()); !slices.Contains(named, text) {
			named = append(named, text)
		}
	}
	if named == nil {
		return failure
	}
	longer := *failure
	longer.Message += " (" + strings.Join(named, "; ") + ")"
	return &longer
}

// WithNames adds the names of a call's arguments to its error.
func (InternalScope) WithNames(failure *Error, arguments []*Tensor) *Error {
	return withNames(failure, arguments)
}
