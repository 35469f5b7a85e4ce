//go:build profile

package bind

import (
	"bytes"
	"os"
	"runtime/pprof"

	"gotensor/engine/errs"
)

// A build with the tag profile records a CPU profile from the import to the first call of
// gotensor._C._save_profile(path). `make profile` uses it.
func init() {
	var profile bytes.Buffer
	started := pprof.StartCPUProfile(&profile)
	// A literal would put it in the stubs.
	var save entry
	save.forms, save.signature = function, "_save_profile(str path) -> None"
	save.run = func(c *call) {
		if pprof.StopCPUProfile(); started != nil || os.WriteFile(c.str(0), profile.Bytes(), 0o644) != nil {
			panic(errs.New(errs.Runtime, "the profile could not be recorded in %s", c.str(0)))
		}
	}
	register([]entry{save})
}
