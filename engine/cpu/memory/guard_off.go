//go:build !guarded

package memory

const guarded = false
