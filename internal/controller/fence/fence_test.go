package fence

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"fairlead.dev/internal/errclass"
)

func TestOnlyWritesAreRefusedAndThatIsNoFailure(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	client := http.Client{Transport: Transport(server.Client().Transport)}
	ctx := With(t.Context(), func() error { return Refuse("it is suspended") })
	for _, c := range []struct {
		method, query string
		refused       bool
	}{{"GET", "", false}, {"PATCH", "?dryRun=All", false}, {"PATCH", "", true}, {"POST", "", true}, {"PUT", "", true}, {"DELETE", "", true}} {
		request, err := http.NewRequestWithContext(ctx, c.method, server.URL+c.query, nil)
		if err != nil {
			t.Fatal(err)
		}
		response, err := client.Do(request)
		if err == nil {
			_ = response.Body.Close()
		}
		if _, class := errclass.Of(err); errors.Is(err, ErrRefused) != c.refused || c.refused && class != errclass.Waiting {
			t.Errorf("%s %s gave %v", c.method, c.query, err)
		}
	}
}

// freeLock accepts every record.
type freeLock struct{ resourcelock.Interface }

func (freeLock) Identity() string { return "me" }

func (freeLock) Update(context.Context, resourcelock.LeaderElectionRecord) error { return nil }

func TestWritesFollowTheLease(t *testing.T) {
	defer processLease.Store(nil)
	synctest.Test(t, func(t *testing.T) {
		lock := WatchLease(freeLock{}, 10*time.Second)
		write := func(holder string) error {
			return lock.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: holder})
		}
		want := func(ctx context.Context, when string, allowed bool) {
			t.Helper()
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			if err := Check(ctx); (err == nil) != allowed || err != nil && !errors.Is(err, ErrRefused) {
				t.Errorf("%s: got %v", when, err)
			}
		}
		want(t.Context(), "on a standby", true)
		_ = write("me")
		time.Sleep(9 * time.Second)
		want(t.Context(), "before the deadline", true)
		time.Sleep(time.Second)
		want(t.Context(), "after the deadline", false)

		time.AfterFunc(time.Millisecond, func() { _ = write("me") })
		want(t.Context(), "with a late renewal", true)

		_ = write("")
		want(t.Context(), "after a release", false)
		want(WithoutLease(t.Context()), "for a removal", true)
	})
}
