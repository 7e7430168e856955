package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
)

func TestAnUnchangedPollIsOneListingAndNoAPIRequest(t *testing.T) {
	t.Parallel()
	host, tenant := newHost(t), newTenant(t)
	repository, signer := host.create("app.git"), newSSHKey(t, "")
	repository.signWithSSH(signer)
	revision := "main@sha1:" + repository.commit(files{"a": "1"})
	source := tenant.declare("app", spec{
		URL: repository.url, SecretRef: tenant.secret("git", files{"bearerToken": "unused"}),
		Verification: &sourcev1.GitVerification{SecretRef: *tenant.secret("keys", files{"key": signer.public})},
	}).readyAt(revision).reconcile()
	if listings, fetches := host.listings.Load(), host.fetches.Load(); listings != 2 || fetches != 1 {
		t.Errorf("a first and a second pass made %d listings and %d fetches, want 2 and 1", listings, fetches)
	}

	source.edit(func(r *sourcev1.GitRepository) { r.Spec.Interval = metav1.Duration{Duration: 50 * time.Millisecond} })
	source.readyAt(revision)
	awaitPolls := func(count int64) {
		goal := host.listings.Load() + count
		source.await("polls", func() bool { return host.listings.Load() >= goal })
	}
	ours := func(r testenv.Request) bool { return r.User == controllerUser && r.Namespace == tenant.namespace }
	awaitPolls(2)
	before := len(env.Requests(ours))
	awaitPolls(5)
	if requests := env.Requests(ours)[before:]; len(requests) > 0 || before == 0 {
		t.Errorf("after %d requests, polls made these: %v", before, requests)
	}
	if fetches := host.fetches.Load(); fetches != 1 {
		t.Errorf("%d fetches of one commit", fetches)
	}
	source.readyAt("main@sha1:" + repository.commit(files{"a": "2"}))
}

func TestOnlyWhatIsNewIsFetched(t *testing.T) {
	t.Parallel()
	host := newHost(t)
	repository := host.create("app.git")
	repository.commit(files{"history": noise(500_000)})
	check(t, repository.Remove("history"))
	big := noise(200_000)
	first := repository.commit(files{"big": big, "same": noise(100_000)})
	source := declare(t, spec{URL: repository.url}).readyAt("main@sha1:" + first)
	if sent := host.sentBytes.Swap(0); sent > 400_000 {
		t.Errorf("the first fetch took %d bytes, so it brought history", sent)
	}

	for i := range 3 {
		hash := repository.commit(files{"big": big + fmt.Sprint(i)})
		got, err := download(source.reconcile().readyAt("main@sha1:" + hash).Status.Artifact)
		check(t, err)
		if sent := host.sentBytes.Swap(0); sent > 5_000 || got["big"] != big+fmt.Sprint(i) {
			t.Errorf("a change of one byte took %d bytes, or did not arrive", sent)
		}
	}

	fetches := host.fetches.Load()
	source.edit(func(r *sourcev1.GitRepository) { r.Spec.Reference = &ref{Commit: first} })
	source.readyAt("sha1:" + first)
	if host.fetches.Load() != fetches {
		t.Error("a stored commit was fetched again")
	}
}

func TestACommitIsAskedForByHashWhereTheServerAllowsIt(t *testing.T) {
	t.Parallel()
	host := newHost(t)
	repository := host.create("app.git")
	repository.git("-C", repository.Bare, "config", "uploadpack.allowReachableSHA1InWant", "true")
	wanted := repository.commit(files{"a": "1"})
	repository.commit(files{"later": noise(100_000)})
	declare(t, spec{URL: repository.url, Reference: &ref{Commit: wanted}}).serves(files{"a": "1"})
	if sent := host.sentBytes.Load(); sent > 50_000 {
		t.Errorf("%d bytes were sent, so the whole history was", sent)
	}
}

func TestARefThatMovesBetweenListingAndFetchNeverMislabelsContent(t *testing.T) {
	t.Parallel()
	for reason, rewrite := range map[string]bool{"the listed commit is still there": false, "the listed commit is gone": true} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			host := newHost(t)
			repository := host.create("app.git")
			want := files{"at": "listed"}
			hash := repository.commit(want)
			if rewrite {
				repository.git("checkout", "--orphan", "next")
			} else {
				repository.git("checkout", "-b", "next")
			}
			moved := repository.commit(files{"at": "moved"})
			var once sync.Once
			host.intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
				if r.Method == http.MethodPost {
					once.Do(func() { _, _ = repository.Git("push", "--force", "origin", "next:main") })
				}
				git.ServeHTTP(w, r)
			})
			if rewrite {
				hash, want = moved, files{"at": "moved"}
			}
			declare(t, spec{URL: repository.url}).readyAt("main@sha1:" + hash).serves(want)
		})
	}
}

func TestAFailedIncrementalFetchFallsBackOnAFreshClone(t *testing.T) {
	t.Parallel()
	for reason, spoil := range map[string]func(http.ResponseWriter, []byte){
		"the server refuses it": func(w http.ResponseWriter, _ []byte) { w.WriteHeader(http.StatusBadRequest) },
		"the pack is cut short": func(w http.ResponseWriter, answer []byte) { _, _ = w.Write(answer[:len(answer)-60]) },
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			host := newHost(t)
			host.intercept(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
				body, _ := io.ReadAll(r.Body)
				r.Body = io.NopCloser(bytes.NewReader(body))
				switch {
				case r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")):
					// Azure DevOps is reported to do this.
					w.WriteHeader(http.StatusBadRequest)
				case bytes.Contains(body, []byte("have ")):
					answer := httptest.NewRecorder()
					git.ServeHTTP(answer, r)
					spoil(w, answer.Body.Bytes())
				default:
					git.ServeHTTP(w, r)
				}
			})
			repository := host.create("app.git")
			repository.commit(files{"a": "1"})
			source := declare(t, spec{URL: repository.url}).serves(files{"a": "1"})
			hash := repository.commit(files{"a": "2"})
			if source.reconcile().Status.Artifact.Revision != "main@sha1:"+hash || host.fetches.Load() != 3 {
				t.Errorf("one pass did not recover with one more fetch: %d fetches, %+v", host.fetches.Load(), source.Status)
			}
			source.serves(files{"a": "2"})
		})
	}
}

func TestACloneIsSharedOnlyUnderEqualCredentials(t *testing.T) {
	t.Parallel()
	host := newHost(t)
	repository := host.create("app.git")
	private := repository.commit(files{"a": "private"})
	pinned := func(token string) *source {
		tenant := newTenant(t)
		return tenant.declare("app", spec{URL: repository.url, Reference: &ref{Commit: private}, SecretRef: tenant.secret("git", files{"bearerToken": token})})
	}
	pinned("first-token").readyAt("sha1:" + private)

	// From here on, only the first tenant's clone has the commit.
	repository.git("commit", "--amend", "--message=Rewritten")
	repository.git("push", "--force")
	pinned("first-token").readyAt("sha1:" + private)
	pinned("other-token").fails("GitOperationFailed", "there is no commit "+private)
}

func TestASuspendedSourceFetchesNothingAndResumesAtOnce(t *testing.T) {
	t.Parallel()
	for reason, set := range map[string]func(r *sourcev1.GitRepository, on bool){
		"by spec": func(r *sourcev1.GitRepository, on bool) { r.Spec.Suspend = on },
		"by annotation": func(r *sourcev1.GitRepository, on bool) {
			if delete(r.Annotations, core.SuspendAnnotation); on {
				metav1.SetMetaDataAnnotation(&r.ObjectMeta, core.SuspendAnnotation, "freeze")
			}
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			host, clock := newHost(t), newHost(t)
			repository := host.create("app.git")
			repository.commit(files{"a": "1"})
			often := metav1.Duration{Duration: 50 * time.Millisecond}
			source := declare(t, spec{URL: repository.url, Interval: often}).serves(files{"a": "1"})
			source.edit(func(r *sourcev1.GitRepository) { set(r, true) })
			source.await("Suspended", func() bool { return source.condition(core.SuspendedCondition).Status == "True" })

			listings := host.listings.Load()
			waiting := repository.commit(files{"a": "2"})
			source.annotate(core.ReconcileAnnotation, "now")
			// Another object's polls show that several intervals have gone by.
			declare(t, spec{URL: clock.create("clock.git").url, Interval: often}).await("polls", func() bool { return clock.listings.Load() > 3 })
			if source.serves(files{"a": "1"}); host.listings.Load() != listings {
				t.Error("a suspended object listed refs")
			}

			source.edit(func(r *sourcev1.GitRepository) { r.Spec.Interval.Duration = time.Hour })
			source.await("the new spec", func() bool { return source.condition(core.SuspendedCondition).Status == "True" })
			source.edit(func(r *sourcev1.GitRepository) { set(r, false) })
			source.readyAt("main@sha1:" + waiting).serves(files{"a": "2"})
		})
	}
}
