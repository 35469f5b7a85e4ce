package cuda

import "gotensor/engine/cuda/driver"

// marks are places in streams that must be passed before some memory is reused.
type marks []mark

type mark struct {
	stream Stream
	event  driver.Event
}

// add marks the present end of a stream, which supersedes an earlier mark in it. It flushes no batch,
// since the allocator may be locked, and no launch that still waits uses memory that is being marked.
func (m *marks) add(s Stream) error {
	stream := driver.Stream(s.handle)
	for _, earlier := range *m {
		if earlier.stream == s {
			return s.backend.gpu.Record(earlier.event, stream)
		}
	}
	event, err := s.backend.gpu.Mark(stream)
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
