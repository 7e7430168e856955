//go:build upgrade

package integration

import (
	"fmt"

	"fairlead.dev/internal/testing/testenv"
)

// halfway has a rollout of each kind that the release leaves half done. They are in a namespace of
// their own, since today's controllers have to write there.
type halfway struct {
	*testenv.Space
	hookUIDs map[string]string
}

func (u *upgrade) deployHalfway() *halfway {
	h := &halfway{Space: env.Space(u.t), hookUIDs: map[string]string{}}
	source := fmt.Sprintf("{kind: GitRepository, name: shop, namespace: %s}", u.Namespace)
	h.Apply(`{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: app, namespace: @NS@},
  spec: {interval: 1h, prune: true, path: halfway, targetNamespace: @NS@, sync: {rollback: OnFailure}, sourceRef: ` + source + `}}`)
	h.Apply(`{apiVersion: helm.fairlead.dev/v1, kind: HelmRelease, metadata: {name: chart, namespace: @NS@},
  spec: {interval: 1h, timeout: 1h, chart: {spec: {chart: halfway-chart, sourceRef: ` + source + `}}}}`)
	h.AwaitField("Kustomization/app", "status.rollout.done", "true")
	h.AwaitField("Secret/sh.helm.release.v1.chart.v1", "metadata.labels.status", "deployed")
	return h
}

// stall follows the second commit.
func (h *halfway) stall() {
	h.Patch("HelmRelease/chart", "test", "spec: {values: {claim: true}}")
	h.AwaitField("PersistentVolumeClaim/unbound", "kind", "PersistentVolumeClaim")
	for _, ref := range []string{"Job/ended", "Job/running"} {
		h.AwaitField(ref, "kind", "Job")
		h.hookUIDs[ref] = h.Field(ref, "metadata.uid")
	}
}

func (h *halfway) wantFinished() {
	for _, ref := range []string{"Kustomization/app", "HelmRelease/chart"} {
		h.AwaitField(ref, "status.phase", "Applying")
	}
	h.WantAbsent("ConfigMap/late")
	h.Live("ConfigMap/dropped")

	h.Patch("Job/running", "queue", "spec: {suspend: false}")
	h.SetStatus("PersistentVolumeClaim/unbound", "{phase: Bound}")
	for _, ref := range []string{"Kustomization/app", "HelmRelease/chart"} {
		h.AwaitField(ref, "status.phase", "Succeeded")
	}
	h.Live("ConfigMap/late")
	h.WantAbsent("ConfigMap/dropped")
	for ref, uid := range h.hookUIDs {
		h.WantField(ref, "metadata.uid", uid)
	}
}
