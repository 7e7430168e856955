package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

func TestASuspensionSurvivesTheParentsApply(t *testing.T) {
	for name, c := range map[string]struct{ suspend, resume string }{
		"annotation":   {"metadata: {annotations: {fairlead.dev/suspend: why}}", "metadata: {annotations: {fairlead.dev/suspend: null}}"},
		"set to false": {"metadata: {annotations: {fairlead.dev/suspend: why}}", "metadata: {annotations: {fairlead.dev/suspend: 'false'}}"},
		"spec.suspend": {"spec: {suspend: true}", "spec: {suspend: false}"},
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t)
			p.commit(files{"root/x.yaml": kustomization("x", "suspend: false"), "x/a.yaml": configMap("a", "1")})
			p.deploy("root", "wait: true")
			p.Patch("Kustomization/x", "kubectl-patch", c.suspend)
			p.await("x", suspended())

			p.commit(files{"root/x.yaml": kustomization("x", "{suspend: false, interval: 2h}"), "x/a.yaml": configMap("a", "2")})
			p.await("root", p.applied, synced)
			p.reconcileNow("root")
			p.WantField("Kustomization/x", "spec.interval", "2h")
			p.await("x", suspended())
			p.WantField("ConfigMap/a", "data.value", "1")

			p.Patch("Kustomization/x", "kubectl-patch", c.resume)
			p.AwaitField("ConfigMap/a", "data.value", "2")
			p.AwaitEvent("x", "Resumed")
		})
	}
}

func TestASuspensionEndsByItself(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", "")
	p.Annotate("Kustomization/app", core.SuspendAnnotation, "lunch")
	p.Annotate("Kustomization/app", core.SuspendUntilAnnotation, "2pm")
	p.await("app", suspended("lunch", "not an RFC 3339 time"))
	p.commit(files{"app/a.yaml": configMap("a", "2")})

	p.Annotate("Kustomization/app", core.SuspendUntilAnnotation, time.Now().Add(2*time.Second).Format(time.RFC3339))
	p.await("app", p.applied)
	// The old end must not cut the next suspension short.
	p.Annotate("Kustomization/app", core.SuspendAnnotation, "dinner")
	p.await("app", suspended("dinner"))
}

func TestMetricsFollowTheObject(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", "")
	p.Annotate("Kustomization/app", core.SuspendAnnotation, "true")
	awaitMetric := func(name, value string, present bool) {
		t.Helper()
		line := fmt.Sprintf(`fairlead_object_%s{kind="Kustomization",name="app",namespace=%q} %s`, name, p.ns, value)
		testenv.Eventually(t, func() error {
			if strings.Contains(testenv.Metrics(t, process), line) != present {
				return fmt.Errorf("want present=%t: %s", present, line)
			}
			return nil
		})
	}
	awaitMetric("ready", "1", true)
	awaitMetric("out_of_sync", "0", true)
	awaitMetric("suspended", "1", true)
	p.Delete("Kustomization/app")
	awaitMetric("ready", "", false)
}
