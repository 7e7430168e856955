package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

const broken = "kind: [unclosed"

func TestAPushReachesTheClusterAndABrokenCommitIsReportedOnce(t *testing.T) {
	m := newTeam(t)
	first := m.deploy(map[string]string{"app/a.yaml": configMap("1")})
	url := receiverURL + m.receiver("hook", "type: github, events: [push], "+theRepo)
	const both = "eventSources: [{kind: Kustomization, name: app}, {kind: GitRepository, name: repo}]"
	afterTheSecond()
	errorsOnly, everything := m.alert("errors", "generic", both+", eventSeverity: error"), m.alert("all", "generic", theApp)
	forge := m.alert("forge", "github", both)
	statuses := []string{"success " + first}
	forge.await(statuses...)
	push := func(state string, files map[string]string) (commit string, took time.Duration) {
		commit = m.commit(files)
		statuses = append(statuses, state+" "+commit)
		body, sent := `{"after":"`+commit+`"}`, time.Now()
		if code := post(t, url, body, "X-GitHub-Event", "push", "X-Hub-Signature-256", signature(body)); code != 200 {
			t.Fatalf("the webhook got %d", code)
		}
		m.AwaitField("Kustomization/app", "status.lastAttemptedRevision", "main@sha1:"+commit)
		if state == "success" {
			m.AwaitField("Kustomization/app", "status.lastAppliedRevision", "main@sha1:"+commit)
		}
		took = time.Since(sent)
		forge.await(statuses...)
		return commit, took
	}

	second, took := push("success", map[string]string{"app/a.yaml": configMap("2")})
	m.WantField("ConfigMap/a", "data.value", "2")
	t.Logf("from the webhook to the applied revision: %s", took)
	wantAll(t, everything.await("Applied")[0].Message, "ConfigMap/", second)

	// The app has no Event for this commit, and gets its status all the same.
	push("success", map[string]string{"README.md": "text"})

	bad, _ := push("failure", map[string]string{"app/a.yaml": broken})
	alert := errorsOnly.await("BuildFailed")[0]
	wantAll(t, alert.Severity+" "+alert.Message+" "+alert.Metadata["revision"], "error", "a.yaml", bad)
	m.Annotate("Kustomization/app", core.ReconcileAnnotation, "again")
	m.AwaitField("Kustomization/app", "status.lastHandledReconcileAt", "again")
	testenv.AwaitPasses(t, kustomizer, 2)

	// Messages keep their order, so a second alert would have come before these.
	push("success", map[string]string{"app/a.yaml": configMap("3")})
	everything.await("Applied", "BuildFailed", "Applied", "Recovered")

	// Kubernetes counts the same failure up in the first Event, whose revision is the old one.
	again, _ := push("failure", map[string]string{"app/a.yaml": broken})
	wantAll(t, errorsOnly.await("BuildFailed", "BuildFailed")[1].Metadata["revision"], again)
}

func TestRepairedDriftAndAHeldPruneAreReported(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	claim := "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	first := m.deploy(map[string]string{"app/a.yaml": configMap("1"), "app/claim.yaml": claim})
	afterTheSecond()
	chat, forge := m.alert("chat", "generic", theApp), m.alert("forge", "github", theApp)
	forge.await("success " + first)

	m.Patch("ConfigMap/a", "someone", "data: {value: edited}")
	wantAll(t, chat.await("DriftRepaired")[0].Message, "ConfigMap/")

	check(t, m.repo.Remove("app/claim.yaml"))
	held := m.push(nil)
	message := chat.await("DriftRepaired", "AwaitingApproval")[1].Message
	forge.await("success "+first, "pending "+held)
	id := m.Field("Kustomization/app", "status.plan.id")
	wantAll(t, message, id, "PersistentVolumeClaim")

	// A new Alert hears of the plan from the status. The old one has had as long to repeat itself.
	afterTheSecond()
	wantAll(t, m.alert("late", "generic", theApp).await("AwaitingApproval")[0].Message, id)

	m.Annotate("Kustomization/app", core.ApproveAnnotation, id)
	m.AwaitDeleted("PersistentVolumeClaim/data")
	chat.await("DriftRepaired", "AwaitingApproval", "Approved", "Pruned")
}

func (m *team) awaitRecorded(alert, field, fragment string) {
	m.t.Helper()
	testenv.Eventually(m.t, func() error {
		if got := m.Field("Alert/"+alert, field); !strings.Contains(got, fragment) {
			return fmt.Errorf("%s is %s, want %s in it", field, got, fragment)
		}
		return nil
	})
}

func TestARestartRepeatsNothingAndDropsNoFailure(t *testing.T) {
	m := newTeam(t)
	first := m.deploy(map[string]string{"app/a.yaml": configMap("1")})
	afterTheSecond()
	chat, forge := m.alert("chat", "generic", theApp), m.alert("forge", "github", theApp)
	forge.await("success " + first)
	dropEvents := func() { m.Kubectl("delete", "events", "--all") }

	var bad string
	restartController(t, func() {
		bad = m.push(map[string]string{"app/a.yaml": broken})
		m.AwaitEvent("app", "BuildFailed")
		dropEvents()
	})
	wantAll(t, chat.await("BuildFailed")[0].Metadata["revision"], bad)
	m.Patch("ConfigMap/a", "someone", "data: {value: edited}")
	chat.await("BuildFailed", "DriftRepaired")
	m.awaitRecorded("chat", "status.lastDelivery.reason", "DriftRepaired")
	m.awaitRecorded("forge", "status.progress.commitStatuses", bad)

	// A new Alert hears of the failure from the status. The old one has had as long to repeat itself.
	restartController(t, afterTheSecond)
	m.alert("late", "generic", theApp).await("BuildFailed")

	var good string
	restartController(t, func() {
		good = m.push(map[string]string{"app/a.yaml": configMap("1")})
		m.AwaitEvent("app", "Recovered")
		dropEvents()
	})
	chat.await("BuildFailed", "DriftRepaired", "Recovered")
	forge.await("success "+first, "failure "+bad, "success "+good)
}

func TestAnIdleControllerAsksForNothing(t *testing.T) {
	m := newTeam(t)
	m.idleSource("repo")
	m.receiver("hook", "type: generic, interval: 100ms, "+theRepo)
	afterTheSecond()
	box := m.alert("chat", "generic", anyRepo)
	m.tell("repo", "Normal", "First", "text")
	box.await("First")
	m.AwaitField("Provider/chat", "status.lastDelivery.reason", "First")
	m.AwaitField("Alert/chat", "status.lastDelivery.reason", "First")

	own := func(r testenv.Request) bool { return r.User == controllerUser && r.Namespace == m.Namespace }
	before := len(env.Requests(own))
	m.tell("unselected", "Normal", "Other", "text", func(e *corev1.Event) { e.InvolvedObject.Kind = "Bucket" })
	testenv.AwaitPasses(t, process, 10)
	if since := env.Requests(own)[before:]; len(since) > 0 {
		t.Errorf("it asked for %v", since)
	}
	m.Delete("Receiver/hook")
}
