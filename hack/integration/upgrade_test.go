//go:build upgrade

package integration

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
)

// upgrade is the tour, with more apps, some of which are in a second cluster.
type upgrade struct {
	*tour
	farEnv *testenv.Env
	far    *testenv.Space
	// declared holds the objects as Kind/name, and plans the id that waits for each.
	declared []string
	plans    map[string]string
}

var (
	// The apps "steady" and "chart" have these in both clusters.
	workloads = []string{"Deployment/steady", "Deployment/chart"}
	hotfixes  = []string{"Deployment/steady-hotfix", "Deployment/chart-hotfix"}

	rolledBack = []string{"Kustomization/undone", "HelmRelease/undone-chart"}
	// waiting says what each plan is about.
	waiting = map[string]string{"Kustomization/app": "planned", "HelmRelease/from-git": "planned", "Kustomization/guarded": "data"}
)

func TestUpgradeFromTheRelease(t *testing.T) {
	released := buildRelease(t)
	// In a cluster, the Service keeps this address.
	ports, err := localcluster.FreePorts(1)
	check(t, err)
	released.flags = map[string][]string{"source-controller": {fmt.Sprint("--storage-addr=127.0.0.1:", ports[0])}}
	farEnv, err := testenv.Start(testenv.WithoutCRDs())
	check(t, err)
	t.Cleanup(farEnv.Stop)

	u := &upgrade{tour: prepareTour(t, released), farEnv: farEnv, plans: map[string]string{}}
	u.deployEverywhere()
	halfway := u.deployHalfway()
	u.leaveWorkUnfinished()
	halfway.stall()
	u.awaitRest()
	u.controller.stop(t)
	before := u.record()

	u.startToday()
	u.wantNothingChanged(before)
	u.wantPhases()
	halfway.wantFinished()
	u.wantWebhookToWork()
	u.wantDriftRepaired()
	u.wantNoRepeatedAlert(before)
	u.wantPlansApprovable()
	u.wantObjectsStillOwned()
}

func (u *upgrade) deployEverywhere() {
	u.farEnv.Kubectl(u.t, "create", "namespace", u.Namespace)
	check(u.t, u.farEnv.Cluster.StartNodeStandIn(u.t.Context(), ""))
	u.far = u.farEnv.SpaceIn(u.t, u.Namespace)
	config, err := u.farEnv.Kubeconfig("fairlead", "system:masters")
	check(u.t, err)
	u.Kubectl("create", "secret", "generic", "far", "--from-file=value="+config)

	u.commit("testdata/upgrade/first")
	u.declared = u.deploy()
	u.wantEveryKindInUse()
	for _, ref := range u.apply("testdata/upgrade/objects.yaml", u) {
		u.await(ref, "Ready", "True")
		u.declared = append(u.declared, ref)
	}
}

// leaveWorkUnfinished makes the states that only the stored objects tell of: plans, rollbacks and hotfixes.
func (u *upgrade) leaveWorkUnfinished() {
	check(u.t, u.Repository.Remove("guarded/claim.yaml"))
	u.commit("testdata/upgrade/second")
	u.sendWebhook(u.secrets.value("Receiver token"), http.StatusOK)
	u.Patch("HelmRelease/undone-chart", "test", `spec: {values: {image: ""}}`)
	for _, ref := range hotfixes {
		u.Annotate(ref, "fairlead.dev/suspend", "incident")
		u.Patch(ref, "kubectl-scale", "spec: {replicas: 3}")
	}
	for ref, subject := range waiting {
		u.plans[ref] = u.awaitPlan(ref, subject)
	}
	u.awaitRollbacks()
	u.AwaitField("ConfigMap/generated-planned", "metadata.name", "generated-planned")
	u.awaitAlerts("RolledBack", "UpgradeFailed", "steady-hotfix: it is suspended", "chart-hotfix: it is suspended",
		u.plans["Kustomization/app"], u.plans["HelmRelease/from-git"])
}

func (u *upgrade) awaitRollbacks() {
	u.await("Kustomization/undone", "Ready", "False RolledBack")
	u.await("HelmRelease/undone-chart", "Remediated", "True RollbackSucceeded")
	u.await("HelmRelease/undone-chart", "Stalled", "True")
}

func (u *upgrade) awaitAlerts(texts ...string) {
	testenv.Eventually(u.t, func() error {
		for _, text := range texts {
			if sent := u.alerts.String(); !strings.Contains(sent, text) {
				return fmt.Errorf("no alert has %q: %s", text, sent)
			}
		}
		return nil
	})
}

// byFairlead passes the writes of the controllers, under their own names or a kubeconfig's.
func byFairlead(r testenv.Request) bool {
	return r.IsWrite() && r.Resource != "leases" && !strings.HasSuffix(r.Resource, "reviews") &&
		(strings.HasPrefix(r.User, "system:serviceaccount:") || r.User == "remote" || r.User == "fairlead")
}

// awaitRest waits until the controllers have stopped writing.
func (u *upgrade) awaitRest() {
	began := time.Now()
	testenv.Eventually(u.t, func() error {
		writes := env.Requests(byFairlead)
		if last := writes[len(writes)-1]; min(time.Since(began), time.Since(last.Time)) < 3*time.Second {
			return fmt.Errorf("the controllers go on writing: %s", last)
		}
		return nil
	})
}

// record is all that Fairlead has stored or sent.
type record struct {
	ours, workloads, system, far snapshot
	writes, farWrites            []testenv.Request
	alerts, branches             string
}

func (u *upgrade) record() record {
	branches, err := u.Repository.Git("--git-dir", u.Repository.Bare, "for-each-ref")
	check(u.t, err)
	secrets := takeSnapshot(u.t, env, system, workloadKinds())
	return record{
		ours:      takeSnapshot(u.t, env, u.Namespace, ourKinds(u.t)),
		workloads: takeSnapshot(u.t, env, u.Namespace, workloadKinds()),
		system:    snapshot{"Secret/fairlead-plan-key": secrets["Secret/fairlead-plan-key"]},
		far:       takeSnapshot(u.t, u.farEnv, u.Namespace, workloadKinds()),
		writes:    env.Requests(byFairlead), farWrites: u.farEnv.Requests(byFairlead),
		alerts: u.alerts.String(), branches: branches,
	}
}

// startToday swaps in today's CRDs, roles and controllers. As new pods would, they start with empty folders.
func (u *upgrade) startToday() {
	in, logs := u.controller, u.t.TempDir()
	in.manifests, in.programs, in.files = defaultInstall, programs, u.t.TempDir()
	applyManifests(u.t, in.settings)
	start := func(name string) {
		check(u.t, localcluster.RetryOnTakenPort(func() error { return in.start(u.t, name, logs) }))
	}
	// The others would wait for the artifacts, and say so in the statuses that are to be compared.
	start("source-controller")
	u.awaitArtifacts()
	for name := range programs {
		if name != "source-controller" {
			start(name)
		}
	}

	// A request makes each object verify all that it has. It would also try a rolled-back revision again.
	requested := slices.DeleteFunc(slices.Clone(u.declared), func(ref string) bool { return slices.Contains(rolledBack, ref) })
	for _, ref := range requested {
		u.Annotate(ref, "fairlead.dev/reconcile", "upgraded")
	}
	for _, ref := range requested {
		// An app whose deletion waits asks the sources too.
		testenv.Eventually(u.t, func() error {
			if request := u.Live(ref).GetAnnotations()["fairlead.dev/reconcile"]; u.Field(ref, "status.lastHandledReconcileAt") != request {
				return fmt.Errorf("%s has not handled the request %s", ref, request)
			}
			return nil
		})
	}
	u.awaitFailingMetric("kustomize-controller", "undone")
	u.awaitFailingMetric("helm-controller", "undone-chart")
	u.awaitRest()
}

// awaitArtifacts waits until each artifact is served again, at the address and with the digest that the release gave it.
func (u *upgrade) awaitArtifacts() {
	for ref, values := range takeSnapshot(u.t, env, u.Namespace, ourKinds(u.t)) {
		url, digest := values[".status.artifact.url"], values[".status.artifact.digest"]
		if url == "" {
			continue
		}
		testenv.Eventually(u.t, func() error {
			response, err := http.Get(url)
			if err != nil {
				return err
			}
			defer func() { _ = response.Body.Close() }()
			content, err := io.ReadAll(response.Body)
			if got := fmt.Sprintf("sha256:%x", sha256.Sum256(content)); err == nil && got != digest {
				return fmt.Errorf("the artifact of %s is %s with %s, and not %s", ref, response.Status, got, digest)
			}
			return err
		})
	}
}

// awaitFailingMetric waits until a controller has made a pass over an object.
func (u *upgrade) awaitFailingMetric(controller, name string) {
	gauge := regexp.MustCompile(`fairlead_object_failing\{.*name="` + name + `".*\} 1`)
	testenv.Eventually(u.t, func() error {
		if !gauge.MatchString(testenv.Metrics(u.t, u.controller.processes[controller])) {
			return fmt.Errorf("%s does not report %s as failing", controller, name)
		}
		return nil
	})
}

var (
	// A status may gain fields. What it had stays, except for wording and for what tells of the latest pass.
	inOurObjects = tolerance{
		added: regexp.MustCompile(`^\.(status|metadata\.(labels|annotations|finalizers))`),
		changed: regexp.MustCompile(`^\.metadata\.(resourceVersion|managedFields|annotations\.fairlead\.dev/reconcile$)|` +
			`^\.status\.(lastHandledReconcileAt|conditions\[\w+\]\.(message|lastTransitionTime))$|` +
			// The phase takes its place.
			`^\.status\.rollout\.done$|` +
			// A waiting plan keeps its id, and its list of fields becomes a unified diff.
			`^\.status\.plan\.objects\[[^]]*\]\.diff`),
	}
	// An object in another cluster may be marked with the install that owns it.
	inFarObjects = tolerance{
		added:   regexp.MustCompile(`^\.metadata\.(labels|annotations)\.`),
		changed: regexp.MustCompile(`^\.metadata\.(resourceVersion|managedFields)`),
	}
)

func (u *upgrade) wantNothingChanged(before record) {
	now := u.record()
	for _, difference := range slices.Concat(
		before.ours.differences(now.ours, inOurObjects), before.far.differences(now.far, inFarObjects),
		before.workloads.differences(now.workloads, tolerance{}), before.system.differences(now.system, tolerance{}),
	) {
		u.t.Error(difference)
	}
	for _, write := range now.writes[len(before.writes):] {
		if write.Namespace == u.Namespace && write.Resource != "events" && !strings.HasSuffix(write.Group, ".fairlead.dev") {
			u.t.Errorf("an applied object was written: %s", write)
		}
	}
	written := map[string]bool{}
	for _, write := range now.farWrites[len(before.farWrites):] {
		if written[write.Resource+"/"+write.Name] {
			u.t.Errorf("an object in the other cluster was written more than once: %s", write)
		}
		written[write.Resource+"/"+write.Name] = true
	}
	if now.branches != before.branches {
		u.t.Errorf("the repository had\n%s\nand has\n%s", before.branches, now.branches)
	}
}

func (u *upgrade) wantPhases() {
	for _, ref := range rolledBack {
		u.WantField(ref, "status.phase", "RolledBack")
	}
	for _, ref := range []string{"Kustomization/steady", "HelmRelease/chart", "Kustomization/app", "HelmRelease/from-git"} {
		u.WantField(ref, "status.phase", "Succeeded")
	}
}

// wantWebhookToWork uses the path that the release gave out, as the comparison of the statuses has shown.
func (u *upgrade) wantWebhookToWork() {
	check(u.t, u.Repository.Write(map[string]string{"README.md": "This commit changes no app.\n"}))
	commit := u.push("Add a README")
	for _, ref := range []string{"Kustomization/steady", "Kustomization/undone"} {
		u.AwaitField(ref, "status.lastAttemptedRevision", "main@sha1:"+commit)
	}
}

func (u *upgrade) push(message string) (commit string) {
	commit, err := u.Repository.Commit(message)
	check(u.t, err)
	u.sendWebhook(u.secrets.value("Receiver token"), http.StatusOK)
	return commit
}

func (u *upgrade) wantDriftRepaired() {
	for _, space := range []*testenv.Space{u.Space, u.far} {
		for _, ref := range workloads {
			space.Patch(ref, "someone", "spec: {replicas: 7}")
			space.AwaitField(ref, "spec.replicas", "1")
		}
	}
}

// wantNoRepeatedAlert relies on the order of messages: what the Alert had to say at its start comes before the repair.
func (u *upgrade) wantNoRepeatedAlert(before record) {
	u.awaitAlerts("DriftRepaired")
	since, _, _ := strings.Cut(strings.TrimPrefix(u.alerts.String(), before.alerts), "DriftRepaired")
	for message := range strings.Lines(since) {
		if strings.HasSuffix(message, "\n") && !strings.Contains(message, "NewArtifact") {
			u.t.Errorf("the upgrade led to an alert: %s", message)
		}
	}
}

func (u *upgrade) wantPlansApprovable() {
	for ref, id := range u.plans {
		u.Annotate(ref, "fairlead.dev/approve", id)
	}
	u.AwaitField("ConfigMap/planned", "metadata.name", "planned")
	u.AwaitField("ConfigMap/from-git-planned", "metadata.name", "from-git-planned")
	u.AwaitDeleted("PersistentVolumeClaim/data")
}

func (u *upgrade) wantObjectsStillOwned() {
	check(u.t, u.Repository.Remove("steady/old.yaml"))
	check(u.t, u.Repository.Remove("workload/templates/old.yaml"))
	u.push("Remove two objects")
	for _, space := range []*testenv.Space{u.Space, u.far} {
		space.AwaitDeleted("ConfigMap/steady-old", "ConfigMap/chart-old")
	}
	u.awaitRest()

	// All has been through several passes by now, and these must still hold.
	u.awaitRollbacks()
	u.WantField("ConfigMap/undone", "data.value", "good")
	u.WantAbsent("Secret/sh.helm.release.v1.undone-chart.v4")
	for _, ref := range hotfixes {
		u.WantField(ref, "spec.replicas", "3")
	}

	for _, ref := range []string{"Kustomization/steady", "Kustomization/far", "HelmRelease/chart", "HelmRelease/far-chart", "HelmRelease/from-index"} {
		u.Delete(ref)
		u.AwaitGone(ref)
	}
	u.AwaitDeleted(append(workloads, "Deployment/from-index", "Secret/sh.helm.release.v1.from-index.v1")...)
	u.far.AwaitDeleted(slices.Concat(workloads, hotfixes)...)
}
