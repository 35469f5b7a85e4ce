package bind

import (
	"gotensor/engine"
	"gotensor/internal/cpy"
)

// watchers is what a thread's operators run under: its innermost transform, and its profiler.
type watchers struct {
	level    *engine.InternalLevel
	observer engine.InternalObserver
}

// threadWatchers has an entry only for the threads that have some.
var threadWatchers = map[*cpy.Thread]watchers{}

func (c *call) setWatchers(w watchers) {
	if c.watched = true; w == (watchers{}) {
		delete(threadWatchers, c.Thread())
	} else {
		threadWatchers[c.Thread()] = w
	}
}

func (c *call) loadWatchers() {
	w := threadWatchers[c.Thread()]
	c.watched = engine.InternalWatching()
	c.scope.Internal().SetWatchers(w.level, w.observer)
}
