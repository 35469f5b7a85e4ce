package engine

// Name returns what SetName gave t, or "".
func (t *Tensor) Name() string {
	if t.extras == nil {
		return ""
	}
	return t.extras.name
}

// SetName names t in errors and in graphs.
func (t *Tensor) SetName(name string) {
	if name != t.Name() {
		t.extra().name = name
	}
}
