package testenv

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"testing"
)

var passCount = regexp.MustCompile(`fairlead_reconcile_duration_seconds_count\S* (\d+)`)

// Metrics returns what a controller exports.
func Metrics(t testing.TB, process *Process) string {
	t.Helper()
	response, err := http.Get(process.MetricsURL())
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil {
		t.Fatal(err)
	}
	return string(body)
}

// AwaitPasses waits until a controller has reconciled that many more times.
func AwaitPasses(t testing.TB, process *Process, more int) {
	t.Helper()
	passes := func() (sum int) {
		for _, match := range passCount.FindAllStringSubmatch(Metrics(t, process), -1) {
			count, _ := strconv.Atoi(match[1])
			sum += count
		}
		return sum
	}
	want := passes() + more
	Eventually(t, func() error {
		if got := passes(); got < want {
			return fmt.Errorf("%d passes, want %d", got, want)
		}
		return nil
	})
}
