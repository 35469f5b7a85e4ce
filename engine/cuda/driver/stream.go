package driver

import "unsafe"

// Stream is a CUstream. Zero is the default stream.
type Stream uintptr

// Event is a CUevent.
type Event uintptr

// Priorities returns the least and the most urgent stream priority. Lower is more urgent.
func (d *Device) Priorities() (least, most int, err error) {
	var low, high int32
	err = d.call(&cu.ctxGetStreamPriorityRange, uintptr(unsafe.Pointer(&low)), uintptr(unsafe.Pointer(&high)))
	return int(low), int(high), err
}

// NewStream creates a stream that runs independently of the default one.
func (d *Device) NewStream(priority int) (s Stream, err error) {
	err = d.call(&cu.streamCreate, uintptr(unsafe.Pointer(&s)), streamNonBlocking, uintptr(priority))
	return s, err
}

// StreamDone reports whether all work in a stream is complete.
func (d *Device) StreamDone(s Stream) (bool, error) { return d.query(&cu.streamQuery, uintptr(s)) }

// SynchronizeStream waits for all work in a stream.
func (d *Device) SynchronizeStream(s Stream) error { return d.call(&cu.streamSynchronize, uintptr(s)) }

// Wait holds later work in a stream back until an event, of any device, has happened.
func (d *Device) Wait(s Stream, e Event) error {
	return d.call(&cu.streamWaitEvent, uintptr(s), uintptr(e), 0)
}

// NewEvent creates an event. Waiting for a blocking one sleeps rather than spins.
func (d *Device) NewEvent(timed, blocking bool) (e Event, err error) {
	var flags uintptr
	if !timed {
		flags |= eventDisableTiming
	}
	if blocking {
		flags |= eventBlockingSync
	}
	err = d.call(&cu.eventCreate, uintptr(unsafe.Pointer(&e)), flags)
	return e, err
}

// Mark returns a new event, recorded at the end of a stream.
func (d *Device) Mark(s Stream) (Event, error) {
	e, err := d.NewEvent(false, false)
	if err != nil {
		return 0, err
	}
	if err := d.Record(e, s); err != nil {
		d.DestroyEvent(e)
		return 0, err
	}
	return e, nil
}

// DestroyEvent frees an event, which need not have happened yet.
func (d *Device) DestroyEvent(e Event) { d.destroy(&cu.eventDestroy, uintptr(e)) }

// Record places an event at the end of a stream.
func (d *Device) Record(e Event, s Stream) error {
	return d.call(&cu.eventRecord, uintptr(e), uintptr(s))
}

// EventDone reports whether an event has happened.
func (d *Device) EventDone(e Event) (bool, error) { return d.query(&cu.eventQuery, uintptr(e)) }

// SynchronizeEvent waits for an event.
func (d *Device) SynchronizeEvent(e Event) error { return d.call(&cu.eventSynchronize, uintptr(e)) }

// Elapsed returns the milliseconds between two timed events that have happened.
func (d *Device) Elapsed(start, end Event) (milliseconds float32, err error) {
	err = d.call(&cu.eventElapsedTime, uintptr(unsafe.Pointer(&milliseconds)), uintptr(start), uintptr(end))
	return milliseconds, err
}

func (d *Device) query(f *function, handle uintptr) (bool, error) {
	status, err := d.status(f, handle)
	if err != nil || status == errorNotReady {
		return false, err
	}
	return status == success, result(f, status)
}
