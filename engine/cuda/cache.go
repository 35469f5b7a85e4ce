package cuda

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// cacheEntry is the path of a compiled module, or empty if there is nowhere to keep one.
// The file holds a checksum and then the image. Any failure only costs a compilation.
type cacheEntry string

// newCacheEntry places the image that is determined by inputs.
func newCacheEntry(name string, inputs []string) cacheEntry {
	dir := os.Getenv("GOTENSOR_CACHE_DIR")
	if dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		dir = filepath.Join(user, "gotensor")
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q", inputs))
	return cacheEntry(filepath.Join(dir, "kernels", fmt.Sprintf("%s-%x.bin", name, key[:16])))
}

// checksum covers the file's name too, so that a sound image of another kernel is refused.
func (e cacheEntry) checksum(image []byte) []byte {
	sum := sha256.Sum256(append([]byte(filepath.Base(string(e))), image...))
	return sum[:]
}

// read returns the image, or nil if it is absent or damaged.
func (e cacheEntry) read() []byte {
	// Reading a pipe would wait, and a huge file would exhaust Go's heap.
	const largestImage = 64 << 20
	if info, err := os.Stat(string(e)); err != nil || !info.Mode().IsRegular() || info.Size() > largestImage {
		return nil
	}
	data, err := os.ReadFile(string(e))
	if err != nil || len(data) <= sha256.Size {
		return nil
	}
	image := data[sha256.Size:]
	if !bytes.Equal(e.checksum(image), data[:sha256.Size]) {
		return nil
	}
	return image
}

// write stores the image in one step, so that no other process sees a part of it.
func (e cacheEntry) write(image []byte) {
	dir := filepath.Dir(string(e))
	if e == "" || os.MkdirAll(dir, 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(dir, "partial-*")
	if err != nil {
		return
	}
	_, err = file.Write(append(e.checksum(image), image...))
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), string(e)) != nil {
		_ = os.Remove(file.Name())
	}
}
