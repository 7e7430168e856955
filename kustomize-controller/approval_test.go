package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/testenv"
)

const manual = "sync: {mode: Manual}\n"

// awaitNewestPlan waits for a plan of the newest revision.
func (p *project) awaitNewestPlan(name string, expectations ...expectation) *core.Plan {
	p.t.Helper()
	return p.await(name, append(expectations, outOfSync(""), func(ks *kustomizev1.Kustomization) error {
		if plan := ks.Status.Plan; plan == nil || plan.Approved || plan.Revision != p.revision {
			return fmt.Errorf("no plan waits for %s", p.revision)
		}
		return nil
	})...).Status.Plan
}

func (p *project) deployByHand(spec string) {
	p.t.Helper()
	p.declare("app", spec)
	p.approve("app", p.awaitNewestPlan("app").ID)
	p.await("app", p.applied, synced)
}

func (p *project) wantNoWrites(since int) {
	p.t.Helper()
	for _, request := range p.requests()[since:] {
		if request.IsWrite() && request.Resource != "kustomizations" && request.Resource != "events" {
			p.t.Errorf("written without approval: %s", request)
		}
	}
}

func TestManualModeChangesNothingUntilThePlanIsApproved(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1"), "app/same.yaml": configMap("same", "1"), "app/data.yaml": claim("data", "fast")})
	p.declare("app", manual)
	first := p.awaitNewestPlan("app", failing("AwaitingApproval", "4 to create"))
	p.wantNoWrites(0)
	p.approve("app", first.ID)
	applied := p.await("app", p.applied, synced).Status.LastAppliedRevision

	before := len(p.requests())
	p.commit(files{"app/a.yaml": configMap("a", "2"), "app/b.yaml": removed, "app/c.yaml": configMap("c", "1"), "app/data.yaml": removed})
	plan := p.awaitNewestPlan("app", ready, outOfSync("AwaitingApproval", "data could be lost"))
	if plan.Counts != (core.PlanCounts{Create: 1, Change: 1, Delete: 2}) {
		t.Errorf("counts: %+v", plan.Counts)
	}
	changed := plan.Objects[slices.IndexFunc(plan.Objects, func(o core.PlannedObject) bool { return o.Name == "a" })]
	if !strings.Contains(changed.UnifiedDiff, "-  value: \"1\"\n+  value: \"2\"\n") {
		t.Errorf("diff:\n%s", changed.UnifiedDiff)
	}
	p.commit(files{"unrelated.md": "x"})
	if ks := p.reconcileNow("app"); p.awaitNewestPlan("app", ready).ID != plan.ID || ks.Status.LastAppliedRevision != applied {
		t.Errorf("an unrelated commit changed the plan or the applied revision: %+v", ks.Status)
	}
	p.wantNoWrites(before)

	// Drift goes back to what was approved, even in an object that the plan would change or delete.
	p.Patch("ConfigMap/a", "someone", "data: {value: edited}")
	p.Patch("ConfigMap/b", "someone", "data: {value: edited}")
	p.AwaitField("ConfigMap/a", "data.value", "1")
	p.AwaitField("ConfigMap/b", "data.value", "1")

	p.commit(files{"app/a.yaml": configMap("a", "3")})
	newer := p.awaitNewestPlan("app")
	p.approve("app", plan.ID)
	p.await("app", outOfSync("AwaitingApproval", newer.ID, plan.ID+`" is stale`))
	p.WantField("ConfigMap/a", "data.value", "1")

	// One approval covers the guarded deletion too.
	p.approve("app", newer.ID)
	ks := p.await("app", p.applied, synced)
	p.WantField("ConfigMap/a", "data.value", "3")
	p.WantAbsent("ConfigMap/b")
	p.AwaitDeleted("PersistentVolumeClaim/data")
	if changes := ks.Status.Changes; len(changes) != 2 || changes[0].Plan != newer.ID || changes[0].Outcome != core.ChangeSucceeded || changes[0].Duration == nil || changes[1].Plan != first.ID {
		t.Errorf("changes: %+v", changes)
	}
}

func TestAPlanThatChangesNothingNeedsNoApproval(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": service("web", "ports: [{port: 80}]")})
	p.deploy("app", "")
	p.deploy("app", manual)
	p.commit(files{"app/web.yaml": removed, "app/moved.yaml": service("web", "type: ClusterIP, ports: [{port: 80}]")})
	p.await("app", p.applied, synced)
}

func TestAPlanForWhatDoesNotExistYet(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/all.yaml": documents(widgetCRD, widget("w", "size: 1"), service("bad", "ports: [{port: 80}], selecter: {}"))})
	const spec = manual + "targetNamespace: @NS@-new\ncreateNamespace: true"
	p.declare("app", spec)
	p.awaitNewestPlan("app", outOfSync("", "4 to create"))
	p.WantAbsent("Namespace/@NS@-new")

	p.commit(files{"app/all.yaml": documents(widgetCRD, widget("w", "size: 1"))})
	p.deployByHand(spec)
	p.commit(files{"app/bad.yaml": service("bad", "ports: [{port: 80}], selecter: {}")})
	if plan := p.awaitNewestPlan("app", ready, outOfSync("", "1 refused")); !strings.Contains(plan.Objects[0].Problem, "selecter") {
		t.Errorf("plan: %+v", plan)
	}
}

func TestAPlanShowsNoSecretButItsIDFollowsThem(t *testing.T) {
	p := parallelProject(t)
	p.Apply(secretWith("vars", "PASSWORD", "first-password"))
	p.commit(files{"app/s.yaml": secretWith("s", "key", "first-value"), "app/a.yaml": configMap("a", "pw=${PASSWORD}")})
	const spec = manual + "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"
	p.deployByHand(spec)

	p.Apply(secretWith("vars", "PASSWORD", "second-password"))
	p.commit(files{"app/s.yaml": secretWith("s", "key", "second-value")})
	second := p.awaitNewestPlan("app", outOfSync("", "2 to change"))
	shown := p.Kubectl("get", "kustomization", "app", "-o=yaml")
	for _, secret := range []string{"first-password", "second-password", "first-value", "second-value"} {
		if strings.Contains(shown, secret) || strings.Contains(shown, inBase64(secret)) {
			t.Errorf("the status shows %s", secret)
		}
	}
	p.commit(files{"app/s.yaml": secretWith("s", "key", "third-value")})
	if p.awaitNewestPlan("app").ID == second.ID {
		t.Error("another secret value has the same plan id")
	}
}

func TestAWaitingPlanHoldsDependantsButNotItsParent(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"root/db.yaml": kustomization("db", manual), "db/a.yaml": configMap("db", "1"), "app/a.yaml": configMap("app", "1")})
	p.declare("root", "wait: true")
	p.approve("db", p.awaitNewestPlan("db").ID)
	p.deploy("app", "dependsOn: [{name: db}]")

	p.commit(files{"db/a.yaml": configMap("db", "2"), "app/a.yaml": configMap("app", "2")})
	id := p.awaitNewestPlan("db", ready).ID
	p.await("root", p.applied, healthy)
	p.await("app", failing("DependencyNotReady", "has not applied revision"))
	p.approve("db", id)
	p.AwaitField("ConfigMap/app", "data.value", "2")
}

// denyFor is a Deny window that began this minute and ends after d.
func denyFor(d time.Duration) (spec string, end time.Time) {
	now := time.Now().UTC()
	start, end := now.Truncate(time.Minute), now.Add(d).Truncate(time.Second)
	return fmt.Sprintf("sync: {windows: [{kind: Allow, schedule: '* * * * *', duration: 1h}, {kind: Deny, schedule: '%d %d * * *', duration: %s, timeZone: Etc/UTC}]}",
		start.Minute(), start.Hour(), end.Sub(start)), end
}

func TestAClosedWindowHoldsChangesButNotRepairs(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1")})
	p.deploy("app", "")
	freeze, end := denyFor(time.Hour)
	p.deploy("app", freeze)

	p.commit(files{"app/a.yaml": configMap("a", "2")})
	plan := p.awaitNewestPlan("app", ready, outOfSync("OutsideWindow", end.Format(time.RFC3339)))
	if !plan.ScheduledAt.Time.Equal(end) {
		t.Errorf("scheduled at %s, want %s", plan.ScheduledAt, end)
	}
	p.Patch("ConfigMap/a", "someone", "data: {value: edited}")
	p.AwaitField("ConfigMap/a", "data.value", "1")
	p.approve("app", plan.ID)
	p.await("app", p.applied, synced)

	p.commit(files{"app/a.yaml": configMap("a", "3"), "app/b.yaml": removed})
	p.awaitNewestPlan("app")
	short, _ := denyFor(3 * time.Second)
	p.deploy("app", short)
	p.WantField("ConfigMap/a", "data.value", "3")
	p.WantAbsent("ConfigMap/b")
}

func TestBadWindowsAreRefused(t *testing.T) {
	p := parallelProject(t)
	const window = "sync: {windows: [{kind: Deny, schedule: %q, duration: 1h, timeZone: %s}]}"
	for spec, want := range map[string]string{
		fmt.Sprintf(window, "at noon", "UTC"):            "schedule",
		fmt.Sprintf(window, "0 0 * * *", "Mars/Olympus"): "timeZone",
	} {
		if err := p.TryApply(kustomization("app", spec)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", spec, err)
		}
	}
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.declare("app", fmt.Sprintf(window, "61 * * * *", "Europe/Berlin"))
	p.await("app", failing("InvalidSpec", "windows[0].schedule", "61"))
	p.WantAbsent("ConfigMap/a")
}

func TestPlansAndTheApprovedStateSurviveARestart(t *testing.T) {
	kept, lost, frozen := newProject(t), newProject(t), newProject(t)
	freeze, _ := denyFor(time.Hour)
	ids := map[*project]string{}
	for p, spec := range map[*project]string{kept: manual, lost: manual, frozen: freeze} {
		p.commit(files{"app/a.yaml": configMap("a", "approved"), "app/s.yaml": secretWith("s", "key", "1")})
		p.deployByHand(spec)
		p.commit(files{"app/a.yaml": configMap("a", "waiting"), "app/s.yaml": secretWith("s", "key", "2")})
		ids[p] = p.awaitNewestPlan("app").ID
	}
	testenv.Eventually(t, func() error {
		if !kept.artifacts.Kept(kept.await("app").Status.Rollout.Artifact) {
			return errors.New("nobody has asked that the approved artifact be kept")
		}
		return nil
	})
	restartController(t, func() {
		lost.artifacts.Lose(lost.await("app").Status.Rollout.Artifact)
		for p := range ids {
			p.Patch("ConfigMap/a", "someone", "data: {value: edited}")
		}
	})
	kept.AwaitField("ConfigMap/a", "data.value", "approved")
	frozen.AwaitField("ConfigMap/a", "data.value", "approved")
	lost.await("app", ready, outOfSync("", "drift repair is paused", "could not be had"))
	lost.WantField("ConfigMap/a", "data.value", "edited")
	for p, id := range ids {
		p.approve("app", id)
		p.AwaitField("ConfigMap/a", "data.value", "waiting")
	}
}

func TestForceAddsNoDeletionToAnApprovedPlan(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/job.yaml": job("once", "v1", "")})
	p.deployByHand(manual)
	uid := string(p.Live("Job/once").GetUID())
	p.commit(files{"app/job.yaml": job("once", "v2", "")})
	plan := p.awaitNewestPlan("app", outOfSync("", "1 refused"))
	if problem := plan.Objects[0].Problem; len(problem) > 700 || !strings.Contains(problem, "spec.force") {
		t.Errorf("problem: %s", problem)
	}
	p.approve("app", plan.ID)
	p.await("app", failing("", "immutable"))

	p.declare("app", manual+"force: true")
	id := p.awaitNewestPlan("app", outOfSync("", "1 to recreate")).ID
	p.reconcileNow("app")
	p.WantField("Job/once", "metadata.uid", uid)
	p.approve("app", id)
	p.await("app", p.applied, synced)

	p.commit(files{"app/job.yaml": job("once", "v3", "")})
	p.approve("app", p.awaitNewestPlan("app", outOfSync("", "1 to recreate")).ID)
	p.await("app", p.applied, synced)
}

func TestAnOverrideWarnsOfWhatTheGuardWouldHold(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/data.yaml": claim("data", "fast")})
	freeze, _ := denyFor(time.Hour)
	p.deployByHand(freeze)
	p.commit(files{"app/a.yaml": configMap("a", "2"), "app/data.yaml": removed})
	p.awaitNewestPlan("app", outOfSync("OutsideWindow", "data could be lost"))
}

func TestAPlanHidesSecretsInNamesAndStructures(t *testing.T) {
	p := parallelProject(t)
	p.Apply(secretWith("vars", "NAME", "Planted_Name"))
	p.Apply(secretWith("more", "DATA", "{key: planted-value}"))
	p.commit(files{"app/a.yaml": configMap("${NAME}", "1"), "app/b.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b, namespace: @NS@}\ndata: ${DATA}\n"})
	p.declare("app", manual+"postBuild: {substituteFrom: [{kind: Secret, name: vars}, {kind: Secret, name: more}]}")
	p.awaitNewestPlan("app")
	if shown := p.Kubectl("get", "kustomization", "app", "-o=yaml"); strings.Contains(strings.ToLower(shown), "planted") {
		t.Errorf("the status shows a secret: %s", shown)
	}
}

func TestAWaitingPlanDoesNotMakeAFailedRevisionReady(t *testing.T) {
	p := newProject(t)
	const spec = manual + "wait: true"
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deployByHand(spec)
	p.commit(files{"app/web.yaml": deployment("web", "crashing")})
	p.approve("app", p.awaitNewestPlan("app").ID)
	unhealthy := p.await("app", progressing("Deployment/")).Status.Rollout.Artifact
	restartController(t, func() {
		p.artifacts.Lose(unhealthy)
		p.commit(files{"app/a.yaml": configMap("a", "2")})
	})
	p.awaitNewestPlan("app", failing("AwaitingApproval"))
}
