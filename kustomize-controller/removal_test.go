package main

import (
	"strings"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

func TestAKustomizationThatGoesWithItsNamespaceLeavesItsObjects(t *testing.T) {
	p := parallelProject(t)
	apps := env.Space(t)
	p.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: vars, namespace: @NS@}, data: {NAME: chosen}}")
	p.commit(files{"app/all.yaml": apps.Fill(documents(claim("data", "fast"), configMap("${NAME:=fallback}", "1")))})
	p.deploy("app", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars, optional: true}]}")

	// No controller manager runs here, so the test empties the namespace, in the worst order.
	p.Delete("Namespace/@NS@")
	p.Delete("ConfigMap/vars")
	other := newProject(t)
	other.commit(files{"app/a.yaml": configMap("a", "1")})
	other.deploy("app", "")
	p.Delete("Kustomization/app")
	p.AwaitGone("Kustomization/app")

	apps.Live("PersistentVolumeClaim/data")
	apps.Live("ConfigMap/chosen")
	apps.WantAbsent("ConfigMap/fallback")
	env.SpaceIn(t, "default").AwaitEvent(p.ns, "Warning Orphaned", "Kustomization "+p.ns+"/app", "its namespace is being deleted", apps.Fill("PersistentVolumeClaim/@NS@/data"))
}

func TestKustomizationsThatGoWithTheirCRDLeaveTheirObjects(t *testing.T) {
	p := parallelProject(t).spoke(startInstall)
	t.Cleanup(p.env.Stop)
	p.commit(files{"root/child.yaml": kustomization("child", ""), "child/all.yaml": documents(claim("data", "fast"), deployment("web", "web"))})
	p.deploy("root", "")
	p.await("child", p.applied)

	p.Delete("CustomResourceDefinition/kustomizations.kustomize.fairlead.dev")
	p.AwaitGone("CustomResourceDefinition/kustomizations.kustomize.fairlead.dev")
	p.Live("PersistentVolumeClaim/data")
	p.Live("Deployment/web")
	p.AwaitEvent("child", "Warning Orphaned", "its CRD is being deleted", p.Fill("Deployment/@NS@/web"))
}

func TestAnInstallThatLeavesGitIsNotPruned(t *testing.T) {
	p := parallelProject(t)
	partOf := func(manifest string) string {
		return strings.Replace(manifest, "metadata:\n", "metadata:\n  labels: {app.kubernetes.io/part-of: fairlead}\n", 1)
	}
	system := env.SpaceIn(t, testenv.RuntimeNamespace)
	p.commit(files{
		"app/controller.yaml": partOf(system.Fill(deployment("kustomize-controller", "fairlead"))),
		"app/rights.yaml":     partOf(clusterRole("@NS@-rights")), "app/obsolete.yaml": partOf(clusterRole("@NS@-obsolete")),
		"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1"),
	})
	p.deploy("app", "pruneGuard: Disabled")
	p.commit(files{"app/obsolete.yaml": removed})
	p.AwaitGone("ClusterRole/@NS@-obsolete")

	p.commit(files{"app/controller.yaml": removed, "app/rights.yaml": removed, "app/b.yaml": removed})
	p.await("app", p.applied, synced, inventorySize(1))
	p.WantAbsent("ConfigMap/b")
	p.Live("ClusterRole/@NS@-rights")
	system.Live("Deployment/kustomize-controller")
	p.AwaitEvent("app", "Warning Orphaned", "fairlead uninstall")
}
