package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/testing/testenv"
)

const manual = "sync: {mode: Manual, selfHeal: true}\n"

func (p *project) approve(id string) {
	p.t.Helper()
	p.Annotate("HelmRelease/app", core.ApproveAnnotation, id)
}

func TestManualModeReleasesOnlyWhatIsApproved(t *testing.T) {
	p := newProject(t, app(files{
		"chart/crds/widgets.yaml":     crd("widgets", "Widget", "first"),
		"chart/templates/widget.yaml": "{apiVersion: @NS@.test/v1, kind: Widget, metadata: {name: w}}",
		"chart/templates/random.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: random}, stringData: {key: planted-{{ randAlpha 9 }}}}",
	}))
	p.declare("app", manual+noWait+"values: {value: one, claim: true}")
	first := p.await("app", failing("AwaitingApproval", "5 to create")).Status.Plan
	p.WantAbsent("CustomResourceDefinition/widgets.@NS@.test")
	if slices.ContainsFunc(p.requests(), func(r testenv.Request) bool { return r.IsWrite() && r.Group == "" && r.Resource != "events" }) {
		t.Errorf("written without approval: %v", p.requests())
	}
	p.approve(first.ID)
	p.await("app", ready, synced)

	p.declare("app", manual+noWait+"values: {value: two}")
	hr := p.await("app", ready, outOfSync("AwaitingApproval", "2 to change, 1 to delete"))
	plan := hr.Status.Plan
	if shown := fmt.Sprint(plan.Objects); !strings.Contains(shown, "-  value: one\n+  value: two\n") || strings.Contains(shown, "planted") {
		t.Errorf("plan: %s", shown)
	}
	p.commit(files{"unrelated.md": "x"})
	restartController(t, func() { p.Patch("ConfigMap/config", "someone", "data: {value: edited}") })
	p.AwaitField("ConfigMap/config", "data.value", "one")
	p.wantHistory("deployed")

	p.approve(plan.ID)
	hr = p.await("app", p.current, synced)
	p.WantField("ConfigMap/config", "data.value", "two")
	p.AwaitDeleted("PersistentVolumeClaim/data")
	if changes := hr.Status.Changes; len(changes) != 2 || changes[0].Plan != plan.ID || changes[0].Outcome != core.ChangeSucceeded {
		t.Errorf("changes: %+v", changes)
	}
}

func TestAnUpgradeThatChangesNoObjectNeedsNoApproval(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	p.release(manual + "values: {unused: 1}")
	p.wantHistory("superseded", "deployed")
}

func TestAnApprovalCoversTheRemedyAndAReinstall(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	p.declare("app", manual+"values: {image: broken}\nupgrade: {timeout: 300ms, remediation: {retries: 1}}")
	p.approve(p.await("app", outOfSync("AwaitingApproval")).Status.Plan.ID)
	hr := p.await("app", stalled)
	if changes := hr.Status.Changes; len(changes) != 3 || changes[0].Outcome != core.ChangeRolledBack || changes[1].Outcome != core.ChangeRolledBack {
		t.Errorf("changes: %+v", changes)
	}

	p.declare("app", manual+"releaseName: other\npruneGuard: Disabled")
	p.approve(p.await("app", outOfSync("AwaitingApproval", "Manual")).Status.Plan.ID)
	p.await("app", ready, synced)
	p.WantField("HelmRelease/app", "status.releaseName", "other")
}

func TestAnUpgradeWaitsForItsWindow(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	deny := func(d time.Duration) string {
		now := time.Now().UTC()
		return fmt.Sprintf("values: {value: new}\nsync: {windows: [{kind: Deny, schedule: '%d %d * * *', duration: %s}]}",
			now.Minute(), now.Hour(), now.Add(d).Sub(now.Truncate(time.Minute)).Truncate(time.Second))
	}
	p.declare("app", deny(time.Hour))
	p.await("app", ready, outOfSync("OutsideWindow", "closed until"))
	p.wantHistory("deployed")
	p.release(deny(3 * time.Second))
	p.WantField("ConfigMap/config", "data.value", "new")
}

func TestAnObjectThatHasMovedIntoAChartIsNotPruned(t *testing.T) {
	p := parallelProject(t, app(files{"plain/other.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: @NS@}}"}))
	p.Apply("{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: plain, namespace: @NS@}, spec: {interval: 1h, prune: true, path: plain, sourceRef: {kind: GitRepository, name: repo}}}")
	p.AwaitField("Kustomization/plain", "status.lastAppliedRevision", p.revision)
	uid := p.Live("ConfigMap/other").GetUID()
	p.release("values: {more: [" + otherConfigMap + "]}")
	p.commit(files{"plain/other.yaml": ""})
	p.AwaitField("Kustomization/plain", "status.lastAppliedRevision", p.revision)
	p.WantField("ConfigMap/other", "metadata.uid", string(uid))

	p.release("")
	p.AwaitGone("ConfigMap/other")
}

func TestAForcedUpgradeWaitsForApproval(t *testing.T) {
	p := parallelProject(t, app(files{
		"chart/templates/random.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: random}, stringData: {key: k{{ randAlpha 9 }}}}",
	}))
	p.release("")
	p.release(manual)
	p.Annotate("HelmRelease/app", helmv1.ForceUpgradeAnnotation, "now")
	id := p.await("app", ready, outOfSync("AwaitingApproval", "1 to change")).Status.Plan.ID
	p.wantHistory("deployed")
	p.approve(id)
	p.await("app", ready, synced)
	p.wantHistory("superseded", "deployed")
}

func TestAReleaseThatWasGivenUpNeedsANewApproval(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	p.declare("app", manual+"values: {image: broken}\nupgrade: {timeout: 300ms}")
	p.approve(p.await("app", outOfSync("AwaitingApproval")).Status.Plan.ID)
	p.await("app", stalled)
	p.Annotate("HelmRelease/app", helmv1.ResetRetriesAnnotation, "again")
	p.await("app", outOfSync("AwaitingApproval"))
	p.wantHistory("deployed", "failed")
}

func TestAPlanHidesTheValuesOfASecretThatIsNoLongerUsed(t *testing.T) {
	p := newProject(t, app(nil))
	p.Apply("{apiVersion: v1, kind: Secret, metadata: {name: values, namespace: @NS@}, stringData: {values.yaml: 'value: old-password'}}")
	p.release("valuesFrom: [{kind: Secret, name: values}]")
	restartController(t, func() { p.declare("app", manual+"values: {value: plain}") })
	if shown := fmt.Sprint(p.await("app", outOfSync("AwaitingApproval")).Status.Plan.Objects); !strings.Contains(shown, "-  value: '***'\n+  value: plain\n") {
		t.Errorf("plan: %s", shown)
	}
}

func TestAPlanListsTheNamespaceThatWouldBeMade(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.declare("app", manual+"targetNamespace: @NS@-new\ninstall: {createNamespace: true}")
	plan := p.await("app", outOfSync("AwaitingApproval", "2 to create")).Status.Plan
	if !slices.ContainsFunc(plan.Objects, func(listed core.PlannedObject) bool { return listed.Name == p.Namespace+"-new" }) {
		t.Errorf("plan: %+v", plan)
	}
	p.WantAbsent("Namespace/@NS@-new")
	p.approve(plan.ID)
	p.await("app", ready)
}
