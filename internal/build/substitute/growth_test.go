package substitute

import (
	"strings"
	"testing"

	"fairlead.dev/internal/redact"
)

func TestResultsAddUpToTheLimitsOfABuild(t *testing.T) {
	t.Parallel()
	for flag, value := range map[string]string{
		"--max-build-bytes":  strings.Repeat("x", 1<<20),
		"--max-build-values": "[" + strings.Repeat("1,", 100_000) + "]",
	} {
		expander := newExpander(map[string]string{"a": value}, &redact.Set{})
		_, err := expander.expand("${a}")
		if err != nil {
			t.Fatal(err)
		}
		for i := 0; i < 100 && err == nil; i++ {
			_, err = expander.expand("${a}")
		}
		if err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("got %v, want %s", err, flag)
		}
	}
}
