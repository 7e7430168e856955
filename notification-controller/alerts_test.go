package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/testing/testenv"
)

func TestAlertsFilterBySourceSeverityAndPattern(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.idleSource("web")
	m.Patch("GitRepository/web", "test", "metadata: {labels: {tier: front}}")
	afterTheSecond()
	cases := []struct {
		spec string
		want []string
	}{
		{anyRepo + ", summary: Production, eventMetadata: {cluster: eu}", []string{"One", "Two", "Three", "Last"}},
		{"eventSources: [{kind: GitRepository, name: web}]", []string{"One", "Last"}},
		{"eventSources: [{kind: GitRepository, name: '*', matchLabels: {tier: front}}]", []string{"One", "Last"}},
		{anyRepo + ", eventSeverity: error", []string{"Two", "Last"}},
		{anyRepo + ", inclusionList: ['^red', end]", []string{"One", "Three", "Last"}},
		{anyRepo + ", inclusionList: ['^red', end], exclusionList: [noise]", []string{"One", "Last"}},
	}
	var boxes []*inbox
	for i, c := range cases {
		boxes = append(boxes, m.alert(fmt.Sprint("chat", i), "generic", c.spec))
	}
	m.tell("web", "Normal", "One", "red")
	m.tell("db", "Warning", "Two", "blue")
	m.tell("db", "Normal", "Three", "red noise")
	m.tell("web", "Normal", "OfFlux", "red", func(e *corev1.Event) { e.InvolvedObject.APIVersion = "source.toolkit.fluxcd.io/v1" })
	m.tell("web", "Warning", "Last", "the end")
	for i, c := range cases {
		if facts := boxes[i].await(c.want...)[0].Metadata; i == 0 && (facts["summary"] != "Production" || facts["cluster"] != "eu") {
			t.Errorf("the metadata is %v", facts)
		}
	}
}

func undelivered[T core.Object](fragments ...string) testenv.Expectation[T] {
	return testenv.Condition[T](notificationv1.DeliveredCondition, metav1.ConditionFalse, "DeliveryFailed", fragments...)
}

func TestAFailedDeliveryIsShownWithoutSecretsAndRetriedAfterThePause(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	box := m.alert("chat", "generic", anyRepo)
	var quietUntil atomic.Int64
	box.answer(func(w http.ResponseWriter, r *http.Request) bool {
		if until := quietUntil.Swap(time.Now().Add(3 * time.Second).UnixNano()); time.Now().UnixNano() < until {
			t.Error("a request came before Retry-After had passed")
		}
		w.Header().Set("Retry-After", "3")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = fmt.Fprintf(w, `{"message":"slow down on %s with %s"}`, r.URL, r.Header.Get("Authorization"))
		return true
	})
	m.tell("repo", "Normal", "First", "text")
	m.tell("repo", "Normal", "Second", "text")
	testenv.Await(m.Space, "chat", undelivered[*notificationv1.Alert]("429", "slow down"), ready[*notificationv1.Alert]("429"))
	testenv.Await(m.Space, "chat", undelivered[*notificationv1.Provider]("429"), ready[*notificationv1.Provider]("429"))
	wantAll(t, testenv.Metrics(t, process), fmt.Sprintf(`fairlead_provider_failing{name="chat",namespace=%q} 1`, m.Namespace))
	m.AwaitEvent("chat", "Warning DeliveryFailed")
	m.Annotate("Alert/chat", core.ReconcileAnnotation, "now")
	shown := m.Kubectl("get", "alerts,providers,events", "-o", "yaml") + process.Logs()
	if strings.Contains(shown, "secretPart") || strings.Contains(shown, token) {
		t.Errorf("a status, Event or log holds the address or the token:\n%s", shown)
	}

	box.answer(func(http.ResponseWriter, *http.Request) bool {
		if time.Now().UnixNano() < quietUntil.Load() {
			t.Error("a request came before Retry-After had passed")
		}
		return false
	})
	box.await("First", "Second")
	testenv.Await(m.Space, "chat", ready[*notificationv1.Alert]("succeeded"))
	testenv.Await(m.Space, "chat", ready[*notificationv1.Provider]("succeeded"))
}

func TestAMessageThatIsRefusedDoesNotHoldUpTheNext(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	box := m.alert("chat", "generic", anyRepo)
	var requests atomic.Int32
	box.answer(func(w http.ResponseWriter, _ *http.Request) bool {
		code := map[int32]int{1: http.StatusBadRequest, 2: http.StatusBadGateway}[requests.Add(1)]
		if code != 0 {
			w.WriteHeader(code)
		}
		return code != 0
	})
	m.tell("repo", "Normal", "Refused", "text")
	m.tell("repo", "Normal", "Retried", "text")
	box.await("Retried")
}

func TestEventsDuringASuspensionAreNotSentLater(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Alert", "Provider"} {
		m := newTeam(t)
		box, witness := m.alert("chat", "generic", anyRepo), m.alert("witness", "generic", anyRepo)
		m.Annotate(kind+"/chat", core.SuspendAnnotation, "quiet")
		m.awaitRecorded("chat", "status.conditions", "uspended")
		m.tell("repo", "Normal", "During", "text")
		witness.await("During")
		m.Annotate(kind+"/chat", core.SuspendAnnotation, testenv.Removed)
		testenv.Await(m.Space, "chat", func(alert *notificationv1.Alert) error {
			if strings.Contains(fmt.Sprint(alert.Status.Conditions), "uspended") {
				return fmt.Errorf("the %s is still suspended", kind)
			}
			return nil
		})
		m.tell("repo", "Normal", "After", "text")
		box.await("After")
	}
}

func TestABadSpecNamesItsFault(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.alert("forge", "github", theApp)
	m.own("Provider", "bare", "type: slack")
	for i, c := range []struct{ spec, reason, fragment string }{
		{"providerRef: {name: absent}, " + theApp, "ProviderNotReady", "absent does not exist"},
		{"providerRef: {name: bare}, " + theApp, "ProviderNotReady", "no address"},
		{"providerRef: {name: forge}, exclusionList: ['('], " + theApp, "InvalidSpec", "exclusionList[0]"},
		{"providerRef: {name: forge}, " + anyRepo, "InvalidSpec", "need a Kustomization"},
		{"providerRef: {name: forge}, eventSources: [{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, name: app}]", "InvalidSpec", "is kustomize.fairlead.dev/v1"},
	} {
		m.own("Alert", fmt.Sprint("bad", i), c.spec)
		testenv.Await(m.Space, fmt.Sprint("bad", i), notReady[*notificationv1.Alert](c.reason, c.fragment))
	}
	for resource, fragment := range map[string]string{"{kind: Kustomization, name: app}": "must be a source", "{kind: Bucket, name: b, matchLabels: {a: b}}": "needs the name *"} {
		err := m.TryApply("{apiVersion: notification.fairlead.dev/v1, kind: Receiver, metadata: {name: bad, namespace: '@NS@'}, spec: {type: generic, secretRef: {name: s}, resources: [" + resource + "]}}")
		wantAll(t, fmt.Sprint(err), fragment)
	}
}

func TestAKindThatIsInstalledLaterIsPickedUp(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	box := m.alert("chat", "generic", "eventSources: [{kind: HelmRelease, name: '*'}]")
	check(t, env.Cluster.InstallCRDs(t.Context(), "../manifests/crds/helm.fairlead.dev_helmreleases.yaml"))
	m.put("helm.fairlead.dev/v1", "HelmRelease", "db", "spec: {interval: 1h, chartRef: {kind: OCIRepository, name: chart}}")
	m.SetStatus("HelmRelease/db", "{conditions: [{type: Ready, status: 'False', reason: UpgradeFailed, message: no room, lastTransitionTime: '2030-01-01T00:00:00Z'}]}")
	wantAll(t, box.await("UpgradeFailed")[0].Message, "no room")
	// No controller answers for it here, so it would hold up the deletions of other tests.
	m.Delete("HelmRelease/db")
}

func TestOtherNamespacesAreSeenOnlyWhereAllowed(t *testing.T) {
	m, other := newTeam(t), newTeam(t)
	source := fmt.Sprintf("{kind: GitRepository, name: repo, namespace: %s}", other.Namespace)
	box := m.alert("chat", "generic", "eventSources: [{kind: GitRepository, name: own}, "+source+"]")
	path := m.receiver("hook", "type: generic, resources: ["+source+"]")
	// The API server lets an Event with an eventTime be about any namespace.
	m.tell("repo", "Normal", "Forged", "text", func(e *corev1.Event) {
		e.InvolvedObject.Namespace, e.EventTime = other.Namespace, metav1.NowMicro()
		e.ReportingController, e.ReportingInstance, e.Action = "source-controller", "one", "Fetch"
	})
	other.tell("repo", "Normal", "Real", "text")
	box.await("Real")

	restartController(t, func() {}, "--no-cross-namespace-refs")
	defer restartController(t, func() {})
	testenv.Await(m.Space, "chat", notReady[*notificationv1.Alert](core.AccessDeniedReason))
	testenv.Await(m.Space, "hook", notReady[*notificationv1.Receiver](core.AccessDeniedReason))
	awaitCode(t, 404, receiverURL+path)
	m.Delete("Alert/chat")
}

func TestAServiceThatHangsDelaysNothingElse(t *testing.T) {
	restartController(t, func() {}, "--concurrent=1")
	defer restartController(t, func() {})
	m := newTeam(t)
	slow, quick := m.alert("slow", "generic", anyRepo), m.alert("quick", "generic", anyRepo)
	arrived, release := make(chan struct{}, 2), make(chan struct{})
	slow.answer(func(_ http.ResponseWriter, r *http.Request) bool {
		arrived <- struct{}{}
		select {
		case <-release:
		case <-r.Context().Done():
		}
		return false
	})
	m.tell("repo", "Normal", "First", "text")
	<-arrived
	m.tell("repo", "Normal", "Second", "text")
	quick.await("First", "Second")
	close(release)
	slow.await("First", "Second")
	m.AwaitField("Alert/slow", "status.lastDelivery.reason", "Second")
}

func TestAnAlertTellsOfGeneratorsAndTheirArtifacts(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	box := m.alert("chat", "generic", "eventSources: [{kind: ArtifactGenerator, name: '*'}, {kind: ExternalArtifact, name: web}]")
	m.tell("web", "Normal", "Unselected", "text")
	m.tell("web", "Normal", "Generated", "text", func(e *corev1.Event) { e.InvolvedObject.Kind = "ArtifactGenerator" })
	box.await("Generated")
	m.tell("web", "Normal", "Published", "text", func(e *corev1.Event) { e.InvolvedObject.Kind = "ExternalArtifact" })
	box.await("Generated", "Published")
}
