package artifact_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/source/artifact"
)

// serve publishes content. If before returns false, it has answered by itself.
func serve(t *testing.T, content []byte, before func(http.ResponseWriter, *http.Request) bool) (core.Artifact, *atomic.Int32) {
	t.Helper()
	requests := &atomic.Int32{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); before == nil || before(w, r) {
			_, _ = w.Write(content)
		}
	}))
	t.Cleanup(server.Close)
	return core.Artifact{Path: "stored.tar.gz", URL: server.URL, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(content))}, requests
}

func TestCallersShareOneDownloadThatOutlivesTheFirst(t *testing.T) {
	t.Parallel()
	first, cancel := context.WithCancel(t.Context())
	release := make(chan struct{})
	published, requests := serve(t, pack(t, file("a", "1")), func(http.ResponseWriter, *http.Request) bool {
		cancel()
		<-release
		return true
	})
	cache := artifact.NewCache(artifact.CacheOptions{})
	if _, err := cache.Get(first, published); !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled caller got %v", err)
	}
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if tree, err := cache.Get(t.Context(), published); err != nil || tree.Digest() != published.Digest {
				t.Errorf("got %v, %v", tree, err)
			}
		})
	}
	close(release)
	callers.Wait()
	if requests.Load() != 1 {
		t.Errorf("%d downloads", requests.Load())
	}
}

func TestFailuresAreReportedAndNotRemembered(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		reason string
		fail   http.HandlerFunc
		want   string
	}{
		{"A lost file has an error of its own.", http.NotFound, artifact.ErrNotFound.Error()},
		{"Other statuses are named.", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }, "502"},
		{"The digest is checked before parsing.", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("x")) }, "has the digest"},
		{"A download has a size cap.", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2000)) }, "larger than 1000"},
		{"An answer may be cut short.", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "10") }, "unexpected EOF"},
		{"Or not come at all.", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "EOF"},
		{"Redirects are not followed.", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/other", http.StatusFound) }, "302"},
	} {
		var failed atomic.Bool
		published, _ := serve(t, pack(t, file("a", "1")), func(w http.ResponseWriter, r *http.Request) bool {
			if failed.Swap(true) {
				return true
			}
			test.fail(w, r)
			return false
		})
		cache := artifact.NewCache(artifact.CacheOptions{Limits: artifact.Limits{MaxBytes: 1000}})
		_, err := cache.Get(t.Context(), published)
		if err == nil || !strings.Contains(err.Error(), test.want) || errors.Is(err, artifact.ErrNotFound) != (test.want == artifact.ErrNotFound.Error()) {
			t.Errorf("%s Got %v", test.reason, err)
		}
		if artifact.IsOutage(err) == strings.HasPrefix(test.want, "larger") {
			t.Errorf("%s Only a size will not mend by itself, but %v is an outage: %t", test.reason, err, artifact.IsOutage(err))
		}
		if _, err := cache.Get(t.Context(), published); err != nil {
			t.Errorf("%s The retry got %v", test.reason, err)
		}
	}
}

func TestASilentServerTimesOut(t *testing.T) {
	t.Parallel()
	published, _ := serve(t, nil, func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return false
	})
	_, err := artifact.NewCache(artifact.CacheOptions{Timeout: 20 * time.Millisecond}).Get(t.Context(), published)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestTheLeastRecentlyUsedTreeGoesFirst(t *testing.T) {
	t.Parallel()
	cache := artifact.NewCache(artifact.CacheOptions{MaxBytes: 25_000})
	published, requests := map[rune]core.Artifact{}, map[rune]*atomic.Int32{}
	for _, name := range "abc" {
		served, count := serve(t, pack(t, file("f", strings.Repeat(string(name), 10_000))), nil)
		served.Path = string(name) + "/file"
		published[name], requests[name] = served, count
	}
	for _, name := range "abacab" {
		if _, err := cache.Get(t.Context(), published[name]); err != nil {
			t.Fatal(err)
		}
	}
	if a, b := requests['a'].Load(), requests['b'].Load(); a != 1 || b != 2 {
		t.Errorf("a was downloaded %d times and b %d, want 1 and 2", a, b)
	}
}

func TestOnlyTheLastTwoTreesOfASourceAreKept(t *testing.T) {
	t.Parallel()
	cache := artifact.NewCache(artifact.CacheOptions{})
	published, requests := map[rune]core.Artifact{}, map[rune]*atomic.Int32{}
	for name, source := range map[rune]string{'a': "one", 'b': "one", 'c': "one", 'x': "other"} {
		served, count := serve(t, pack(t, file("f", string(name))), nil)
		served.Path = source + "/" + string(name)
		published[name], requests[name] = served, count
	}
	for _, name := range "xabcbxa" {
		if _, err := cache.Get(t.Context(), published[name]); err != nil {
			t.Fatal(err)
		}
	}
	if a, b, x := requests['a'].Load(), requests['b'].Load(), requests['x'].Load(); a != 2 || b != 1 || x != 1 {
		t.Errorf("a, b and x were downloaded %d, %d and %d times, want 2, 1 and 1", a, b, x)
	}
}

func TestDownloadReturnsVerifiedBytes(t *testing.T) {
	t.Parallel()
	published, _ := serve(t, []byte("chart"), nil)
	cache := artifact.NewCache(artifact.CacheOptions{})
	if got, err := cache.Download(t.Context(), published); err != nil || !bytes.Equal(got, []byte("chart")) {
		t.Errorf("got %q, %v", got, err)
	}
	published.Digest = ""
	if _, err := cache.Download(t.Context(), published); err == nil {
		t.Error("an artifact with no digest was accepted")
	}
}

func TestAnArtifactFromOutsideTheStoreCannotBorrowADigest(t *testing.T) {
	t.Parallel()
	stored, _ := serve(t, pack(t, file("private", "1")), nil)
	outside, _ := serve(t, pack(t, file("own", "1")), nil)
	outside.Path, outside.Digest = "", stored.Digest
	cache := artifact.NewCache(artifact.CacheOptions{})
	if _, err := cache.Get(t.Context(), stored); err != nil {
		t.Fatal(err)
	}
	if tree, err := cache.Get(t.Context(), outside); err == nil {
		t.Errorf("it got %v", tree.Files("."))
	} else if artifact.IsOutage(err) {
		t.Errorf("%v would be downloaded every few seconds", err)
	}
}
