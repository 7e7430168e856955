package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
)

type (
	helmRepositorySpec = sourcev1.HelmRepositorySpec
	chartSelection     = sourcev1.ChartSelection
	helmRepository     = helmObject[*sourcev1.HelmRepository]
	helmChart          = helmObject[*sourcev1.HelmChart]
)

// helmObject is a HelmRepository or a HelmChart as it was last read.
type helmObject[T core.Object] struct {
	t      *testing.T
	latest T
}

// helmRepository, like helmChart, polls once an hour, so that whatever a test sees happen was not a poll.
func (n tenant) helmRepository(name string, wanted helmRepositorySpec) *helmRepository {
	n.t.Helper()
	if wanted.Interval == nil {
		wanted.Interval = &metav1.Duration{Duration: time.Hour}
	}
	return createHelmObject(n.t, &sourcev1.HelmRepository{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: name}, Spec: wanted})
}

// helmChart takes its source as <kind>/<name>.
func (n tenant) helmChart(from string, wanted chartSelection) *helmChart {
	n.t.Helper()
	kind, name, _ := strings.Cut(from, "/")
	return createHelmObject(n.t, &sourcev1.HelmChart{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, GenerateName: "chart-"},
		Spec: sourcev1.HelmChartSpec{
			ChartSelection: wanted, SourceRef: sourcev1.ChartSourceReference{Kind: kind, Name: name}, Interval: metav1.Duration{Duration: time.Hour},
		},
	})
}

func createHelmObject[T core.Object](t *testing.T, object T) *helmObject[T] {
	t.Helper()
	check(t, env.Client.Create(t.Context(), object))
	o := &helmObject[T]{t: t, latest: object}
	t.Cleanup(func() {
		check(t, client.IgnoreNotFound(env.Client.Delete(context.Background(), o.latest)))
		testenv.Eventually(t, func() error {
			if err := o.read(); err != nil {
				return client.IgnoreNotFound(err)
			}
			return errors.New("the object is still there")
		})
	})
	return o
}

func (o *helmObject[T]) read() error {
	latest, _ := reflect.TypeAssert[T](reflect.New(reflect.TypeFor[T]().Elem()))
	err := env.Client.Get(context.Background(), client.ObjectKeyFromObject(o.latest), latest)
	if err == nil {
		o.latest = latest
	}
	return err
}

func (o *helmObject[T]) artifact() *core.Artifact {
	if chart, ok := any(o.latest).(*sourcev1.HelmChart); ok {
		return chart.Status.Artifact
	}
	return any(o.latest).(*sourcev1.HelmRepository).Status.Artifact
}

func (o *helmObject[T]) await(what string, done func() bool) *helmObject[T] {
	o.t.Helper()
	testenv.Eventually(o.t, func() error {
		if err := o.read(); err != nil || done() {
			return err
		}
		return fmt.Errorf("waiting for %s; the artifact is %+v, the conditions are %+v", what, o.artifact(), o.latest.Lifecycle().Conditions)
	})
	return o
}

func (o *helmObject[T]) edit(change func(T)) *helmObject[T] {
	o.t.Helper()
	before, _ := o.latest.DeepCopyObject().(T)
	change(o.latest)
	check(o.t, env.Client.Patch(o.t.Context(), o.latest, client.MergeFrom(before)))
	return o
}

// annotate replaces all annotations.
func (o *helmObject[T]) annotate(annotations map[string]string) *helmObject[T] {
	o.t.Helper()
	return o.edit(func(object T) { object.SetAnnotations(annotations) })
}

func (o *helmObject[T]) reconcile() *helmObject[T] {
	o.t.Helper()
	request := rand.Text()
	return o.annotate(map[string]string{core.ReconcileAnnotation: request}).
		await("the request to be handled", func() bool { return o.latest.Lifecycle().LastHandledReconcileAt == request })
}

func (o *helmObject[T]) suspend() *helmObject[T] {
	o.t.Helper()
	return o.annotate(map[string]string{core.SuspendAnnotation: "freeze"}).
		await("Suspended", func() bool { return o.condition(core.SuspendedCondition).Status == metav1.ConditionTrue })
}

// condition is zero unless it is about the current spec.
func (o *helmObject[T]) condition(name string) metav1.Condition {
	if found := apimeta.FindStatusCondition(o.latest.Lifecycle().Conditions, name); found != nil && found.ObservedGeneration == o.latest.GetGeneration() {
		return *found
	}
	return metav1.Condition{}
}

func (o *helmObject[T]) isReady() bool {
	return o.condition(meta.ReadyCondition).Status == metav1.ConditionTrue
}

func (o *helmObject[T]) ready() *helmObject[T] {
	o.t.Helper()
	return o.await("Ready", o.isReady)
}

func (o *helmObject[T]) readyAt(revision string) *helmObject[T] {
	o.t.Helper()
	return o.await("Ready at "+revision, func() bool { return o.isReady() && o.artifact().Revision == revision })
}

func (o *helmObject[T]) fails(reason, cause string) *helmObject[T] {
	o.t.Helper()
	return o.await(fmt.Sprintf("%s with %q", reason, cause), func() bool {
		ready := o.condition(meta.ReadyCondition)
		return ready.Status == metav1.ConditionFalse && ready.Reason == reason && strings.Contains(ready.Message, cause)
	})
}

// content waits until the artifact in the status can be downloaded.
func (o *helmObject[T]) content() (content []byte) {
	o.t.Helper()
	o.await("an artifact that can be downloaded", func() bool {
		if o.artifact() == nil {
			return false
		}
		_, content, _ = get(o.artifact().URL)
		return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) == o.artifact().Digest
	})
	return content
}

func (o *helmObject[T]) serves(want []byte) *helmObject[T] {
	o.t.Helper()
	if got := o.content(); string(got) != string(want) {
		o.t.Errorf("the artifact has %d bytes that are not the %d wanted", len(got), len(want))
	}
	return o
}

// hides checks the status and the log, which has every event's message too.
func (o *helmObject[T]) hides(secret string) {
	o.t.Helper()
	if strings.Contains(fmt.Sprint(o.latest.Lifecycle(), o.artifact())+process.Logs(), secret) {
		o.t.Errorf("the status or the log shows %q", secret)
	}
}
