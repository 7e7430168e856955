package plan

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/window"
)

func TestBarrierAt(t *testing.T) {
	t.Parallel()
	allow := core.Window{Kind: core.WindowAllow, Schedule: "0 9 * * *", Duration: metav1.Duration{Duration: 4 * time.Hour}}
	deny := core.Window{Kind: core.WindowDeny, Schedule: "0 11 * * *", Duration: metav1.Duration{Duration: 90 * time.Minute}}
	const closed = "the change windows are closed until "
	for _, c := range []struct {
		mode    core.SyncMode
		windows []core.Window
		now     time.Time
		reason  string
		opens   time.Time
	}{
		{"", nil, noon, "", time.Time{}},
		{core.SyncManual, nil, noon, "sync.mode is Manual", time.Time{}},
		{"", []core.Window{allow}, noon, "", time.Time{}},
		{"", []core.Window{allow}, noon.Add(time.Hour), closed + "2030-01-08T09:00:00Z", noon.Add(21 * time.Hour)},
		{"", []core.Window{allow, deny}, noon, closed + "2030-01-07T12:30:00Z", noon.Add(30 * time.Minute)},
		{core.SyncManual, []core.Window{allow}, noon, "sync.mode is Manual", time.Time{}},
		{core.SyncManual, []core.Window{deny}, noon, "sync.mode is Manual, and " + closed + "2030-01-07T12:30:00Z", time.Time{}},
	} {
		calendar, err := window.Compile(c.windows)
		if err != nil {
			t.Fatal(err)
		}
		if got := BarrierAt(c.mode, calendar, c.now); got.Reason != c.reason || !got.Opens.Equal(c.opens) {
			t.Errorf("mode %q with %v at %s: got %+v", c.mode, c.windows, c.now, got)
		}
	}
}

func TestWhatABarrierAdmits(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		reason   string
		barrier  Barrier
		admitted *core.Admission
		want     bool
	}{
		{"With no barrier anything goes.", Barrier{}, nil, true},
		{"The first change waits.", manual, nil, false},
		{"What was approved goes on.", manual, &core.Admission{Content: "new", Plan: "p1"}, true},
		{"What is in place stays.", manual, &core.Admission{Content: "new", Applied: true}, true},
		{"What went unasked stops halfway.", manual, &core.Admission{Content: "new"}, false},
		{"An approval is for its own content.", manual, &core.Admission{Content: "old", Plan: "p1", Applied: true}, false},
	} {
		if got := c.barrier.Admits(c.admitted, "new"); got != c.want {
			t.Errorf("%s Got %t", c.reason, got)
		}
	}
}
