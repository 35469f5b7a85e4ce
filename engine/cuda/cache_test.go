package cuda

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/dtype"
)

func TestAModuleIsCompiledOnceAndAgainIfItsFileIsDamaged(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("GOTENSOR_CACHE_DIR", dir)
	load := func() os.FileInfo {
		assert.NotZero(t, Open(0).loadModule(matMulFamily.variant(0, false, dtype.Int8))["matmul"])
		paths, err := filepath.Glob(filepath.Join(dir, "kernels", "*"))
		require.NoError(t, err)
		require.Len(t, paths, 1)
		info, err := os.Stat(paths[0])
		require.NoError(t, err)
		return info
	}
	first := load()
	assert.True(t, os.SameFile(first, load()))
	for _, size := range []int64{first.Size() - 1, 10, 1 << 40} {
		path := filepath.Join(dir, "kernels", first.Name())
		require.NoError(t, os.Truncate(path, size))
		load()
		assert.NotNil(t, cacheEntry(path).read())
	}
}

func TestACacheThatCannotBeWrittenOnlyCostsTime(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	t.Setenv("GOTENSOR_CACHE_DIR", file)
	assert.NotZero(t, Open(0).loadModule(matMulFamily.variant(0, false, dtype.Int8))["matmul"])
}

func TestCacheEntriesDependOnEveryInput(t *testing.T) {
	entries := map[cacheEntry]bool{}
	for _, inputs := range [][]string{{"a", "b"}, {"a", "c"}, {"c", "b"}, {"ab"}, {"a b"}} {
		entries[newCacheEntry("map", inputs)] = true
	}
	assert.Len(t, entries, 5)
}

func TestTheFileOfAnotherKernelIsRefused(t *testing.T) {
	t.Setenv("GOTENSOR_CACHE_DIR", t.TempDir())
	sine, cosine := newCacheEntry("map", []string{"sin"}), newCacheEntry("map", []string{"cos"})
	cosine.write([]byte("image"))
	require.NotNil(t, cosine.read())
	require.NoError(t, os.Rename(string(cosine), string(sine)))
	assert.Nil(t, sine.read())
}

func TestAReaderSeesAWholeImageWhileOthersWriteAndDamageIt(t *testing.T) {
	t.Setenv("GOTENSOR_CACHE_DIR", t.TempDir())
	entry, image := newCacheEntry("map", nil), bytes.Repeat([]byte("image"), 1<<12)
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			for size := range int64(50) {
				entry.write(image)
				if read := entry.read(); read != nil {
					assert.Equal(t, image, read)
				}
				assert.NoError(t, os.Truncate(string(entry), size*1000))
			}
		})
	}
	users.Wait()
	entry.write(image)
	assert.Equal(t, image, entry.read())
	paths, err := filepath.Glob(filepath.Join(filepath.Dir(string(entry)), "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{string(entry)}, paths)
}
