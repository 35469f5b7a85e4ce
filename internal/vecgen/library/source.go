package library

import "embed"

// Source is this package's text.
//
//go:embed *.go
var Source embed.FS
