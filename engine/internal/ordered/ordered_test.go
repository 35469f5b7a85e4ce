package ordered

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEntriesComeInTheOrderOfTheirKeys(t *testing.T) {
	var values []string
	for key, value := range Entries(map[int]string{4: "d", 2: "b", 5: "e", 1: "a", 3: "c"}) {
		if values = append(values, value); key == 4 {
			break
		}
	}
	assert.Equal(t, []string{"a", "b", "c", "d"}, values)
}
