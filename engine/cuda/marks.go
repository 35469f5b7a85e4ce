package cuda

import "gotensor/engine/cuda/driver"

// marks are places in streams that must be passed before some memory is reused.
type marks []mark

type mark struct {
	stream Stream
	event  driver.Event
}

// add marks the present end of a stream, which supersedes an earlier mark in it.
func (m *marks) add(s Stream) error {
	for _, earlier := range *m {
		if earlier.stream == s {
			return s.backend.gpu.Record(earlier.event, s.raw())
		}
	}
	event, err := s.backend.gpu.Mark(s.raw())
	if err == nil {
		*m = append(*m, mark{s, event})
	}
	return err
}

// passed drops marks that have been passed, and reports whether all were.
func (m *marks) passed() bool {
	for ; len(*m) > 0; *m = (*m)[1:] {
		gpu, event := (*m)[0].stream.backend.gpu, (*m)[0].event
		// A failed query counts as not done. The failure is lasting, so the next call raises it.
		if done, _ := gpu.EventDone(event); !done {
			return false
		}
		gpu.DestroyEvent(event)
	}
	return true
}
