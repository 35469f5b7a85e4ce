//go:build !go1.27

package runtime

import "internal/runtime/atomic"

var packagesAreReady atomic.Bool

// awaitPackages stands in for a receive from main_init_done, which Go 1.26 makes in every call from C. That takes the
// channel's lock, which is a twentieth of a small operator's time. Go 1.27 checks a flag first, as this does.
func awaitPackages() {
	if !packagesAreReady.Load() {
		<-main_init_done
		packagesAreReady.Store(true)
	}
}
