package main

import (
	"fmt"
	"testing"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

// bothKinds has the ConfigMap "config" in a chart, and "plain" in a folder.
func bothKinds(value string) files {
	return app(files{
		"chart/values.yaml": "value: " + value,
		"plain/plain.yaml":  fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: plain, namespace: @NS@}, data: {value: %s}}", value),
	})
}

func (p *project) declareBothKinds(spec string) {
	p.t.Helper()
	p.declare("app", fmt.Sprintf(`{%s driftDetection: {mode: enabled},
  chart: {spec: {chart: ./chart, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: repo}}}}`, spec))
	p.Apply(fmt.Sprintf(`{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: app, namespace: @NS@},
  spec: {%s interval: 1h, prune: true, path: ./plain, sourceRef: {kind: GitRepository, name: repo}}}`, spec))
}

// awaitBothKinds waits until the ConfigMaps in target have a value, and both apps report the newest commit.
func (p *project) awaitBothKinds(target *testenv.Space, value string) {
	p.t.Helper()
	target.AwaitField("ConfigMap/config", "data.value", value)
	target.AwaitField("ConfigMap/plain", "data.value", value)
	p.await("app", p.current, synced)
	p.AwaitField("Kustomization/app", "status.lastAppliedRevision", p.revision)
}

// The restored cluster runs controllers of its own, and is also a remote cluster of the shared ones.
func TestControllersCatchUpWithARestoredEtcd(t *testing.T) {
	t.Parallel()
	restored, err := testenv.Start()
	check(t, err)
	t.Cleanup(restored.Stop)
	_, err = restored.StartNeighbours("source-controller", "kustomize-controller")
	check(t, err)
	kubeconfig, err := restored.Kubeconfig(controllerUser, "system:masters")
	check(t, err)
	helmController, err := restored.StartController(kubeconfig)
	check(t, err)

	local, remote, resumed := newProject(t, bothKinds("one")), newProject(t, bothKinds("one")), newProject(t, bothKinds("one"))
	targets := map[*project]*testenv.Space{}
	for _, p := range []*project{local, remote, resumed} {
		restored.Kubectl(t, "create", "namespace", p.Namespace)
		targets[p] = restored.SpaceIn(t, p.Namespace)
	}
	local.Space = targets[local]
	local.commit(files{"README.md": "This commit makes the GitRepository in the other cluster."})
	local.declareBothKinds("")
	for _, p := range []*project{remote, resumed} {
		p.addKubeconfig(restored)
		p.declareBothKinds("kubeConfig: {secretRef: {name: remote}},")
	}
	awaitAll := func(value string) {
		t.Helper()
		for p, target := range targets {
			p.awaitBothKinds(target, value)
		}
	}
	commitAll := func(value string) {
		t.Helper()
		for p := range targets {
			p.commit(bothKinds(value))
		}
		awaitAll(value)
	}
	suspend := func(value string) {
		resumed.Annotate("HelmRelease/app", core.SuspendAnnotation, value)
		resumed.Annotate("Kustomization/app", core.SuspendAnnotation, value)
	}
	awaitAll("one")
	snapshot, err := restored.Cluster.Snapshot()
	check(t, err)
	// These writes put the lost resource versions beyond those that the rest of the test reaches.
	for i := range 400 {
		local.Apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: counter, namespace: @NS@}, data: {value: '%d'}}", i))
	}
	commitAll("two")
	suspend("restore")
	resumed.await("app", isSuspended)

	// A paused controller finds the new server at its first try, as one does behind a load balancer.
	check(t, helmController.Pause())
	check(t, restored.Cluster.Restore(t.Context(), snapshot))
	check(t, helmController.Resume())
	suspend(testenv.Removed)
	awaitAll("two")

	for _, target := range targets {
		target.Patch("ConfigMap/config", "someone", "data: {value: edited}")
		target.Patch("ConfigMap/plain", "someone", "data: {value: edited}")
	}
	awaitAll("two")
	commitAll("three")
}
