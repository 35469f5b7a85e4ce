package main

import (
	"maps"
	"slices"
	"strings"
)

// The words of an autocast field, each with its constant in package bind.
var (
	autocastDevices    = map[string]string{"cpu": "onCPU", "cuda": "onCUDA"}
	autocastPrecisions = map[string]string{"lower": "lowered", "float32": "full", "widest": "widest"}
)

// setAutocast reads a field such as "lower", which is for every device, or "cpu=lower cuda=widest".
func (o *op) setAutocast(words []string) {
	if len(words) == 1 && !strings.Contains(words[0], "=") {
		words = []string{"cpu=" + words[0], "cuda=" + words[0]}
	}
	o.autocast = map[string]string{}
	for _, word := range words {
		device, precision, _ := strings.Cut(word, "=")
		switch {
		case autocastDevices[device] == "":
			o.fail("has the unknown autocast device %q", device)
		case autocastPrecisions[precision] == "":
			o.fail("has the unknown autocast precision %q", precision)
		case o.autocast[device] != "":
			o.fail("has two autocast precisions for %s", device)
		}
		o.autocast[device] = precision
	}
}

func (o *op) autocastLiteral() string {
	return "precisions{" + joinEach(slices.Sorted(maps.Keys(o.autocast)), func(device string) string {
		return autocastDevices[device] + ": " + autocastPrecisions[o.autocast[device]]
	}) + "}"
}
