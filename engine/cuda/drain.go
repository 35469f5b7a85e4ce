package cuda

// Drain waits for all work on the device, so that memory which it may use can go back to a foreign
// owner. It never panics: a kernel's fault, or the driver's, is left for the next wait to raise.
func (b *Backend) Drain() { _ = b.gpu.Synchronize() }
