package cuda

import (
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// WaitReport says what happens when the host is about to wait for a stream or a blocking copy.
type WaitReport int32

// The reports, numbered as PyTorch's debug modes are.
const (
	WaitSilently WaitReport = iota
	WaitWithWarning
	RefuseToWait
)

var waitReport atomic.Int32

// ReportWaits sets the report for the whole process.
func ReportWaits(report WaitReport) { waitReport.Store(int32(report)) }

// WaitsReported returns what ReportWaits set.
func WaitsReported() WaitReport { return WaitReport(waitReport.Load()) }

func reportWait(c *device.Context) {
	const message = "this call makes the host wait for the GPU"
	switch WaitsReported() {
	case RefuseToWait:
		panic(errs.New(errs.Runtime, message))
	case WaitWithWarning:
		c.Warn(message)
	}
}
