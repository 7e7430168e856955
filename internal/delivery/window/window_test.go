package window

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
)

func spec(kind core.WindowKind, schedule string, duration time.Duration, zone string) core.Window {
	return core.Window{Kind: kind, Schedule: schedule, Duration: metav1.Duration{Duration: duration}, TimeZone: zone}
}

func TestWhenAChangeMayGo(t *testing.T) {
	const allow, deny, berlin, open, never = core.WindowAllow, core.WindowDeny, "Europe/Berlin", "open", "never"
	office := spec(allow, "0 9 * * MON-FRI", 8*time.Hour, berlin)
	for _, c := range []struct {
		why       string
		windows   []core.Window
		now, want string
	}{
		{"no window forbids anything", nil, "2030-01-05T12:00:00Z", open},
		{"the start is inside", []core.Window{office}, "2030-01-07T08:00:00Z", open},
		{"a moment before is not", []core.Window{office}, "2030-01-07T07:59:59Z", "2030-01-07T08:00:00Z"},
		{"nor is the end", []core.Window{office}, "2030-01-07T16:00:00Z", "2030-01-08T08:00:00Z"},
		{"Deny wins", []core.Window{office, spec(deny, "0 11 * * *", time.Hour, "")}, "2030-01-07T11:30:00Z", "2030-01-07T12:00:00Z"},
		{"an Allow window that Deny covers is passed over", []core.Window{office, spec(deny, "0 0 7 1 *", 24*time.Hour, "")}, "2030-01-05T12:00:00Z", "2030-01-08T08:00:00Z"},
		{"any Allow window will do", []core.Window{office, spec(allow, "0 12 * * SAT", time.Hour, "")}, "2030-01-05T12:30:00Z", open},
		{"Deny alone leaves the rest open", []core.Window{spec(deny, "0 18 * * FRI", 62*time.Hour, "")}, "2030-01-04T17:59:00Z", open},
		{"a window runs past midnight", []core.Window{spec(deny, "0 18 * * FRI", 62*time.Hour, "")}, "2030-01-06T03:00:00Z", "2030-01-07T08:00:00Z"},
		{"nine o'clock moves with summer time", []core.Window{office}, "2030-03-30T12:00:00Z", "2030-04-01T07:00:00Z"},
		{"a Deny window that begins in the skipped hour still begins", []core.Window{spec(deny, "30 2 * * *", 2*time.Hour, berlin)}, "2030-03-31T03:00:00Z", "2030-03-31T03:30:00Z"},
		{"and so does an Allow window", []core.Window{spec(allow, "30 2 * * *", 10*time.Minute, berlin)}, "2030-03-30T12:00:00Z", "2030-03-31T01:30:00Z"},
		{"a start in the repeated hour comes both times", []core.Window{spec(deny, "30 2 * * *", 20*time.Minute, berlin)}, "2030-10-27T01:35:00Z", "2030-10-27T01:50:00Z"},
		{"a standing Deny has no gap when the clocks go back", []core.Window{spec(deny, "* * * * *", time.Minute, berlin)}, "2030-10-26T23:00:00Z", never},
	} {
		calendar, err := Compile(c.windows)
		now, parseErr := time.Parse(time.RFC3339, c.now)
		if err != nil || parseErr != nil {
			t.Fatal(err, parseErr)
		}
		state := calendar.At(now)
		got := state.Opens.UTC().Format(time.RFC3339)
		if state.Open {
			got = open
		} else if state.Opens.IsZero() && state.Recheck.After(now) {
			got = never
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.why, got, c.want)
		}
	}
}

func TestABadWindowIsNamed(t *testing.T) {
	for want, bad := range map[string]core.Window{
		`[0].schedule "61 * * * *"`:   spec(core.WindowDeny, "61 * * * *", time.Hour, ""),
		"no time that ever comes":     spec(core.WindowDeny, "0 0 30 2 *", time.Hour, ""),
		`[0].timeZone "Mars/Olympus"`: spec(core.WindowDeny, "0 0 * * *", time.Hour, "Mars/Olympus"),
	} {
		if _, err := Compile([]core.Window{bad}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}
