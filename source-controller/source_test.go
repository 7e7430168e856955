package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
)

type (
	spec = sourcev1.GitRepositorySpec
	ref  = sourcev1.GitReference
)

// tenant is a namespace.
type tenant struct {
	t         *testing.T
	namespace string
}

func newTenant(t *testing.T) tenant {
	t.Helper()
	space := env.Space(t)
	// Their servers end with the test, so they would fail again and again.
	t.Cleanup(func() {
		space.RemoveAll("ArtifactGenerator", "HelmChart", "HelmRepository", "GitRepository", "OCIRepository", "Bucket")
	})
	return tenant{t: t, namespace: space.Namespace}
}

// secret creates or replaces a Secret.
func (n tenant) secret(name string, entries files) *core.LocalObjectReference {
	n.t.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: name}, StringData: entries}
	if env.Client.Create(n.t.Context(), secret) != nil {
		check(n.t, env.Client.Update(n.t.Context(), secret))
	}
	return &core.LocalObjectReference{Name: name}
}

// source is a GitRepository as it was last read.
type source struct {
	*sourcev1.GitRepository
	t *testing.T
}

// declare defaults the interval to an hour, so that whatever a test sees happen was not a poll.
func (n tenant) declare(name string, wanted spec) *source {
	n.t.Helper()
	if wanted.Interval.Duration == 0 {
		wanted.Interval.Duration = time.Hour
	}
	repository := &sourcev1.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: name}, Spec: wanted}
	check(n.t, env.Client.Create(n.t.Context(), repository))
	s := &source{GitRepository: repository, t: n.t}
	// Otherwise it would go on calling a port that another test may have by then.
	n.t.Cleanup(s.remove)
	return s
}

func declare(t *testing.T, wanted spec) *source {
	t.Helper()
	return newTenant(t).declare("app", wanted)
}

func (s *source) remove() {
	s.t.Helper()
	check(s.t, client.IgnoreNotFound(env.Client.Delete(context.Background(), s.GitRepository)))
	testenv.Eventually(s.t, func() error {
		err := env.Client.Get(context.Background(), client.ObjectKeyFromObject(s), &sourcev1.GitRepository{})
		if err == nil {
			return errors.New("the GitRepository is still there")
		}
		return client.IgnoreNotFound(err)
	})
}

func (s *source) edit(change func(*sourcev1.GitRepository)) {
	s.t.Helper()
	before := s.DeepCopy()
	change(s.GitRepository)
	check(s.t, env.Client.Patch(s.t.Context(), s.GitRepository, client.MergeFrom(before)))
}

func (s *source) annotate(key, value string) {
	s.t.Helper()
	s.edit(func(r *sourcev1.GitRepository) { metav1.SetMetaDataAnnotation(&r.ObjectMeta, key, value) })
}

// reconcile asks for a pass and waits for its end.
func (s *source) reconcile() *source {
	s.t.Helper()
	request := rand.Text()
	s.annotate(core.ReconcileAnnotation, request)
	return s.await("the request to be handled", func() bool { return s.Status.LastHandledReconcileAt == request })
}

func (s *source) await(what string, done func() bool) *source {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		latest := &sourcev1.GitRepository{}
		if err := env.Client.Get(s.t.Context(), client.ObjectKeyFromObject(s), latest); err != nil {
			return err
		}
		if s.GitRepository = latest; !done() {
			return fmt.Errorf("waiting for %s; the artifact is %+v, the conditions are %+v", what, s.Status.Artifact, s.Status.Conditions)
		}
		return nil
	})
	return s
}

// condition is zero unless it is about the current spec.
func (s *source) condition(name string) metav1.Condition {
	if found := apimeta.FindStatusCondition(s.Status.Conditions, name); found != nil && found.ObservedGeneration == s.Generation {
		return *found
	}
	return metav1.Condition{}
}

func (s *source) readyAt(revision string) *source {
	s.t.Helper()
	return s.await("Ready at "+revision, func() bool {
		return s.condition(meta.ReadyCondition).Status == metav1.ConditionTrue && s.Status.Artifact.Revision == revision
	})
}

func (s *source) fails(reason, cause string) *source {
	s.t.Helper()
	return s.await(fmt.Sprintf("%s with %q", reason, cause), func() bool {
		ready := s.condition(meta.ReadyCondition)
		return ready.Status == metav1.ConditionFalse && ready.Reason == reason && strings.Contains(ready.Message, cause)
	})
}

// serves waits until the artifact in the status can be downloaded and has exactly these files.
func (s *source) serves(want files) *source {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		got, err := download(s.await("an artifact", func() bool { return s.Status.Artifact != nil }).Status.Artifact)
		if diff := cmp.Diff(want, got); err == nil && diff != "" {
			return fmt.Errorf("files (-want +got):\n%s", diff)
		}
		return err
	})
	return s
}

// hides checks the status, the events and the log of an object that has failed.
func (s *source) hides(secrets ...string) {
	s.t.Helper()
	var events corev1.EventList
	s.await("a warning event", func() bool {
		check(s.t, env.Client.List(s.t.Context(), &events, client.InNamespace(s.Namespace), client.MatchingFields{"type": "Warning"}))
		return len(events.Items) > 0
	})
	for place, text := range map[string]string{"status": fmt.Sprint(s.Status), "events": fmt.Sprint(events), "log": process.Logs()} {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				s.t.Errorf("the %s shows %q", place, secret)
			}
		}
	}
}

func get(url string) (status int, body []byte, err error) {
	response, err := http.Get(url)
	if err != nil {
		return 0, nil, err
	}
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, errors.Join(err, response.Body.Close())
}

// download gives a broken link the content "broken: <cause>".
func download(artifact *core.Artifact) (files, error) {
	status, body, err := get(artifact.URL)
	if err != nil {
		return nil, err
	}
	if digest := fmt.Sprintf("sha256:%x", sha256.Sum256(body)); digest != artifact.Digest || int64(len(body)) != *artifact.Size {
		return nil, fmt.Errorf("status %d, %d bytes and %s do not match %+v", status, len(body), digest, artifact)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	found := files{}
	for tarball := tar.NewReader(unzipped); ; {
		header, err := tarball.Next()
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(tarball)
		switch {
		case err != nil:
			return nil, err
		case header.Typeflag == tar.TypeSymlink:
			found[header.Name] = "broken: " + header.PAXRecords["FAIRLEAD.brokenLink"]
		case header.Typeflag == tar.TypeReg:
			found[header.Name] = string(content)
		}
	}
}
