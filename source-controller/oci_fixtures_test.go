package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
	"fairlead.dev/internal/testing/testregistry"
)

const contentLayerType = "application/vnd.cncf.flux.content.v1.tar+gzip"

type ociSpec = sourcev1.OCIRepositorySpec

// polled is an OCIRepository or a Bucket as it was last read.
type polled struct {
	t      *testing.T
	object core.Object
	blank  func() core.Object
}

// oci defaults the interval to an hour, so that whatever a test sees happen was not a poll.
func (n tenant) oci(name string, wanted ociSpec) *polled {
	n.t.Helper()
	if wanted.Interval.Duration == 0 {
		wanted.Interval.Duration = time.Hour
	}
	return n.poll(name, &sourcev1.OCIRepository{Spec: wanted}, func() core.Object { return &sourcev1.OCIRepository{} })
}

func (n tenant) poll(name string, object core.Object, blank func() core.Object) *polled {
	n.t.Helper()
	object.SetNamespace(n.namespace)
	object.SetName(name)
	check(n.t, env.Client.Create(n.t.Context(), object))
	p := &polled{t: n.t, object: object, blank: blank}
	n.t.Cleanup(p.remove)
	return p
}

func (p *polled) remove() {
	p.t.Helper()
	check(p.t, client.IgnoreNotFound(env.Client.Delete(context.Background(), p.object)))
	testenv.Eventually(p.t, func() error {
		if err := env.Client.Get(context.Background(), client.ObjectKeyFromObject(p.object), p.blank()); err != nil {
			return client.IgnoreNotFound(err)
		}
		return errors.New("the object is still there")
	})
}

func (p *polled) artifact() *core.Artifact {
	if bucket, ok := p.object.(*sourcev1.Bucket); ok {
		return bucket.Status.Artifact
	}
	return p.object.(*sourcev1.OCIRepository).Status.Artifact
}

func (p *polled) patch(format string, args ...any) *polled {
	p.t.Helper()
	check(p.t, env.Client.Patch(p.t.Context(), p.object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
	return p
}

func (p *polled) annotate(key, value string) *polled {
	p.t.Helper()
	return p.patch(`{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

func (p *polled) reconcile() *polled {
	p.t.Helper()
	request := rand.Text()
	return p.annotate(core.ReconcileAnnotation, request).await("the request to be handled", func() bool {
		return p.object.Lifecycle().LastHandledReconcileAt == request
	})
}

func (p *polled) await(what string, done func() bool) *polled {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		latest := p.blank()
		if err := env.Client.Get(p.t.Context(), client.ObjectKeyFromObject(p.object), latest); err != nil {
			return err
		}
		if p.object = latest; !done() {
			return fmt.Errorf("waiting for %s; the artifact is %+v, the conditions are %+v", what, p.artifact(), latest.Lifecycle().Conditions)
		}
		return nil
	})
	return p
}

// condition is zero unless it is about the current spec.
func (p *polled) condition(name string) metav1.Condition {
	if found := apimeta.FindStatusCondition(p.object.Lifecycle().Conditions, name); found != nil && found.ObservedGeneration == p.object.GetGeneration() {
		return *found
	}
	return metav1.Condition{}
}

func (p *polled) is(condition string) *polled {
	p.t.Helper()
	return p.await(condition, func() bool { return p.condition(condition).Status == metav1.ConditionTrue })
}

func (p *polled) ready() *polled {
	p.t.Helper()
	return p.is(meta.ReadyCondition)
}

func (p *polled) readyAt(revision string) *polled {
	p.t.Helper()
	return p.await("Ready at "+revision, func() bool {
		return p.condition(meta.ReadyCondition).Status == metav1.ConditionTrue && p.artifact().Revision == revision
	})
}

func (p *polled) fails(reason, cause string) *polled {
	p.t.Helper()
	return p.await(fmt.Sprintf("%s with %q", reason, cause), func() bool {
		ready := p.condition(meta.ReadyCondition)
		return ready.Status == metav1.ConditionFalse && ready.Reason == reason && strings.Contains(ready.Message, cause)
	})
}

func (p *polled) serves(want files) *polled {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		got, err := download(p.await("an artifact", func() bool { return p.artifact() != nil }).artifact())
		if diff := cmp.Diff(want, got); err == nil && diff != "" {
			return fmt.Errorf("files (-want +got):\n%s", diff)
		}
		return err
	})
	return p
}

// hides checks the status, the events and the log of an object that has failed.
func (p *polled) hides(secrets ...string) {
	p.t.Helper()
	var events corev1.EventList
	p.await("a warning event", func() bool {
		check(p.t, env.Client.List(p.t.Context(), &events, client.InNamespace(p.object.GetNamespace()), client.MatchingFields{"type": "Warning"}))
		return len(events.Items) > 0
	})
	for place, text := range map[string]string{"status": fmt.Sprint(p.object.Lifecycle()), "events": fmt.Sprint(events), "log": process.Logs()} {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				p.t.Errorf("the %s shows %q", place, secret)
			}
		}
	}
}

// staysQuiet fails if the controller asks the API server anything about the namespace during three more polls.
func (p *polled) staysQuiet(polls func() int) {
	p.t.Helper()
	awaitPolls := func(count int) {
		until := polls() + count
		p.await("more polls", func() bool { return polls() >= until })
	}
	requests := func() []testenv.Request {
		return env.Requests(func(r testenv.Request) bool {
			return r.User == controllerUser && r.Namespace == p.object.GetNamespace() && r.Resource != "events"
		})
	}
	awaitPolls(2)
	before := len(requests())
	awaitPolls(3)
	if extra := requests()[before:]; len(extra) > 0 {
		p.t.Errorf("polls without news made requests: %v", extra)
	}
}

// ociRegistry is a registry that lasts as long as the test.
type ociRegistry struct {
	*testregistry.Registry
	t *testing.T
}

func newOCIRegistry(t *testing.T, options testregistry.Options) ociRegistry {
	t.Helper()
	started, err := testregistry.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(started.Close)
	return ociRegistry{started, t}
}

// spec follows team/app over plain HTTP.
func (r ociRegistry) spec(ref *sourcev1.OCIReference) ociSpec {
	return ociSpec{URL: "oci://" + r.Host + "/team/app", Insecure: true, Reference: ref}
}

// push publishes files as team/app:<tag>, and returns the revision.
func (r ociRegistry) push(tag string, content files) string {
	r.t.Helper()
	return r.pushLayers(tag, nil, testregistry.Layer{MediaType: contentLayerType, Content: testenv.Tarball(r.t, content)})
}

func (r ociRegistry) pushLayers(tag string, annotations map[string]string, layers ...testregistry.Layer) string {
	r.t.Helper()
	digest, err := r.Push(r.t.Context(), "team/app:"+tag, annotations, layers...)
	check(r.t, err)
	return tag + "@" + digest
}

func (r ociRegistry) wantPulls(count int) {
	r.t.Helper()
	if got := r.Count("GET /v2/team/app/blobs/"); got != count {
		r.t.Errorf("%d blobs were downloaded, want %d", got, count)
	}
}

func manifestDigest(revision string) string {
	_, digest, _ := strings.Cut(revision, "@")
	return digest
}
