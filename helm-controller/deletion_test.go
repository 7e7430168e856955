package main

import (
	"testing"
	"time"

	"fairlead.dev/api/core"
)

// wantUndeleted also fails for an object that only its finalizers hold.
func (p *project) wantUndeleted(ref string) {
	p.t.Helper()
	if p.Live(ref).GetDeletionTimestamp() != nil {
		p.t.Errorf("%s was deleted", ref)
	}
}

func TestAnObjectThatMovedToAKustomizationStays(t *testing.T) {
	p := parallelProject(t, app(files{
		"moved/other.yaml":  "{apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: @NS@}, data: {moved: here}}",
		"moved/config.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: config, namespace: @NS@}, data: {moved: here}}",
	}))
	p.release("values: {more: [" + otherConfigMap + "]}")
	p.Apply(`{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: moved, namespace: @NS@},
  spec: {interval: 1h, prune: true, path: moved, sourceRef: {kind: GitRepository, name: repo}}}`)
	p.AwaitField("Kustomization/moved", "status.lastAppliedRevision", p.revision)
	other, config := p.Field("ConfigMap/other", "metadata.uid"), p.Field("ConfigMap/config", "metadata.uid")

	p.release("")
	p.WantField("ConfigMap/other", "metadata.uid", other)
	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")
	p.WantField("ConfigMap/config", "metadata.uid", config)
}

func TestARemedyByUninstallLeavesData(t *testing.T) {
	const failure = "timeout: 300ms\nuninstall: {disableWait: true}\nvalues: {claim: true, image: broken}\n"
	for name, c := range map[string]struct {
		spec        string
		loseStorage bool
	}{
		"of an upgrade":                        {spec: "upgrade: {remediation: {strategy: uninstall, remediateLastFailure: true}}"},
		"of an install after storage was lost": {spec: "install: {remediation: {remediateLastFailure: true}}", loseStorage: true},
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t, app(nil))
			p.release(noWait + "values: {claim: true}")
			if c.loseStorage {
				p.declare("app", "suspend: true")
				p.await("app", condition(core.SuspendedCondition, "True", ""))
				p.Delete("Secret/sh.helm.release.v1.app.v1")
			}
			// Creation times are in whole seconds.
			time.Sleep(time.Second)
			p.declare("app", failure+c.spec)
			p.await("app", stalled, failing("", "Uninstalled", "could hold data"))
			if isOlderThanTheRelease := c.loseStorage; (p.Find("ConfigMap/config") != nil) != isOlderThanTheRelease {
				t.Error("the uninstall deletes the release's own objects, and no others")
			}
			p.WantAbsent("Deployment/web")
			p.wantUndeleted("PersistentVolumeClaim/data")

			// The claim is still on record.
			p.Delete("HelmRelease/app")
			p.AwaitDeleted("PersistentVolumeClaim/data")
		})
	}
}

func TestCleanupOnFailLeavesDataAndProtectedObjects(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("")
	p.declare("app", `{timeout: 300ms, upgrade: {cleanupOnFail: true}, values: {claim: true, image: broken,
  more: [{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}]}}`)
	p.await("app", stalled, failing("UpgradeFailed"))
	p.WantAbsent("Deployment/web")
	p.wantUndeleted("PersistentVolumeClaim/data")
	p.wantUndeleted("ConfigMap/kept")
}

func TestADroppedNamespaceStaysWhileTheReleaseHasObjectsInIt(t *testing.T) {
	p := parallelProject(t, app(nil))
	const inner = "{apiVersion: v1, kind: ConfigMap, metadata: {name: inner, namespace: @NS@-inner}}"
	p.release("{pruneGuard: Disabled, values: {more: [{apiVersion: v1, kind: Namespace, metadata: {name: @NS@-inner}}, " + inner + "]}}")
	p.declare("app", "{pruneGuard: Disabled, values: {more: ["+inner+"]}}")
	p.await("app", ready, outOfSync("PruneWaiting", "still in the source"))
	p.wantUndeleted("Namespace/@NS@-inner")
}
