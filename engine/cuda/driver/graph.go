package driver

import "unsafe"

// Graph is a CUgraphExec.
type Graph uintptr

// BeginCapture makes a stream record its work instead of running it. The mode is the relaxed one,
// since a goroutine moves between threads, and since memory may be allocated meanwhile.
func (d *Device) BeginCapture(s Stream) error {
	return d.call(&cu.streamBeginCapture, uintptr(s), captureRelaxed)
}

// EndCapture returns what a stream has recorded. Even if it fails, the capture is over.
func (d *Device) EndCapture(s Stream) (Graph, error) {
	var recorded uintptr
	if err := d.call(&cu.streamEndCapture, uintptr(s), uintptr(unsafe.Pointer(&recorded))); err != nil {
		return 0, err
	}
	defer d.destroy(&cu.graphDestroy, recorded)
	var g Graph
	if err := d.call(&cu.graphInstantiate, uintptr(unsafe.Pointer(&g)), recorded, 0); err != nil {
		return 0, err
	}
	return g, nil
}

// AbandonCapture ends a capture, and drops what it has recorded.
func (d *Device) AbandonCapture(s Stream) {
	var recorded uintptr
	if d.call(&cu.streamEndCapture, uintptr(s), uintptr(unsafe.Pointer(&recorded))) == nil {
		d.destroy(&cu.graphDestroy, recorded)
	}
}

// LaunchGraph queues a graph, behind the stream's work and the graph's earlier launches.
func (d *Device) LaunchGraph(g Graph, s Stream) error {
	return d.call(&cu.graphLaunch, uintptr(g), uintptr(s))
}

// DestroyGraph frees a graph. Its launches still run to their end.
func (d *Device) DestroyGraph(g Graph) { d.destroy(&cu.graphExecDestroy, uintptr(g)) }
