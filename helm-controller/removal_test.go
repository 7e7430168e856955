package main

import (
	"testing"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

func TestAHelmReleaseThatGoesWithItsNamespaceLeavesItsRelease(t *testing.T) {
	p := parallelProject(t, app(nil))
	apps := env.Space(t)
	p.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: values, namespace: @NS@}, data: {values.yaml: 'image: web:1'}}")
	p.release(noWait + apps.Fill("targetNamespace: @NS@\nstorageNamespace: @NS@\n") + "values: {claim: true}\nvaluesFrom: [{kind: ConfigMap, name: values, optional: true}]")

	// No controller manager runs here, so the test empties the namespace, in the worst order.
	p.Delete("Namespace/@NS@")
	p.Delete("ConfigMap/values")
	newProject(t, app(nil)).release("")
	p.Delete("HelmRelease/app")
	p.AwaitGone("HelmRelease/app")

	apps.Live("PersistentVolumeClaim/data")
	apps.Live("Deployment/web")
	env.SpaceIn(t, "default").AwaitEvent(p.Namespace, "Warning Orphaned", "HelmRelease "+p.Namespace+"/app", apps.Fill("PersistentVolumeClaim/@NS@/data"))
}

// It takes the CRD away for a moment, so it is not parallel.
func TestAHelmReleaseThatGoesWithItsCRDLeavesItsRelease(t *testing.T) {
	const crd = "CustomResourceDefinition/helmreleases.helm.fairlead.dev"
	p := newProject(t, app(nil))
	p.release(noWait + "values: {claim: true}")
	p.Delete(crd)
	p.AwaitGone(crd)
	restartController(t, func() {
		env.Kubectl(t, "apply", "--server-side", "-f", "../manifests/crds/helm.fairlead.dev_helmreleases.yaml")
		p.AwaitEstablished("helmreleases.helm.fairlead.dev")
		testenv.Eventually(t, func() error {
			return p.TryApply("{apiVersion: helm.fairlead.dev/v1, kind: HelmRelease, metadata: {name: probe, namespace: @NS@}, spec: {interval: 1h, suspend: true, chartRef: {kind: HelmChart, name: none}}}")
		})
	})
	p.Live("PersistentVolumeClaim/data")
	p.AwaitEvent("app", "Warning Orphaned", "its CRD is being deleted", p.Fill("ConfigMap/@NS@/config"))

	p.release(noWait + "values: {claim: true}")
	p.wantHistory("deployed")
}

func TestTheGuardGoesByWhatADroppedObjectTakesAlong(t *testing.T) {
	for name, c := range map[string]struct{ goes, ref, lost string }{
		"a StatefulSet that deletes its claims": {
			goes: `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete},
  selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}}}`,
			ref: "StatefulSet/db", lost: "StatefulSet/@NS@/db",
		},
		"the owner of a claim": {goes: "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}}", ref: "ConfigMap/db", lost: "PersistentVolumeClaim/@NS@/owned"},
		"a Kustomization with a claim": {
			goes: `{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: db},
  spec: {interval: 1h, prune: true, path: db, sourceRef: {kind: GitRepository, name: repo}}}`,
			ref: "Kustomization/db", lost: "PersistentVolumeClaim/@NS@/owned",
		},
	} {
		t.Run(name, func(t *testing.T) {
			const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: owned, namespace: @NS@},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
			p := parallelProject(t, app(files{"db/claim.yaml": claim}))
			p.release(noWait + "values: {more: [" + c.goes + "]}")
			switch c.ref {
			case "ConfigMap/db":
				p.Apply(claim)
				p.SetOwner("PersistentVolumeClaim/owned", c.ref)
			case "Kustomization/db":
				p.AwaitField("PersistentVolumeClaim/owned", "metadata.name", "owned")
			}
			p.declare("app", noWait)
			id := p.await("app", ready, outOfSync("AwaitingApproval", "data could be lost with "+p.Fill(c.lost))).Status.Plan.ID
			p.Live(c.ref)
			p.Annotate("HelmRelease/app", core.ApproveAnnotation, id)
			p.AwaitDeleted(c.ref)
			p.await("app", ready, synced)
		})
	}
}

func TestAHookThatHoldsDataIsNotDeleted(t *testing.T) {
	for name, spec := range map[string]string{"server-side": "", "client-side": "install: {serverSideApply: false}\n"} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t, app(files{"chart/templates/hooks.yaml": `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: backups, labels: {value: {{ .Values.value }}}, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: script, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}}
`}))
			p.release(spec + "values: {value: first}")
			claim, script := p.Live("PersistentVolumeClaim/backups").GetUID(), p.Live("ConfigMap/script").GetUID()
			// Nothing here would take this off a deleted claim.
			p.Kubectl("patch", "pvc", "backups", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)

			p.release(spec + "values: {value: second}")
			p.WantField("PersistentVolumeClaim/backups", "metadata.uid", string(claim))
			p.WantField("PersistentVolumeClaim/backups", "metadata.labels.value", "second")
			if p.Live("ConfigMap/script").GetUID() == script {
				t.Error("a hook without data was not made anew")
			}
		})
	}
}
