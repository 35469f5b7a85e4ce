package cuda

import (
	"sync"

	"gotensor/engine/device"
)

// onDemand holds values that are slow to make and are kept for ever.
type onDemand[K comparable, V any] struct {
	mu     sync.RWMutex
	values map[K]V
	making sync.Mutex
}

func (o *onDemand[K, V]) find(key K) (V, bool) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	value, ok := o.values[key]
	return value, ok
}

func (o *onDemand[K, V]) count() int {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return len(o.values)
}

// get returns a key's value. The first time it calls create, inside Long; a panic stores nothing.
func (o *onDemand[K, V]) get(c *device.Context, key K, create func(K) V) V {
	value, ok := o.find(key)
	if ok {
		return value
	}
	c.Long(func() {
		o.making.Lock()
		defer o.making.Unlock()
		if value, ok = o.find(key); ok {
			return
		}
		value = create(key)
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.values == nil {
			o.values = map[K]V{}
		}
		o.values[key] = value
	})
	return value
}
