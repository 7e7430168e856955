package local_test

import "testing"

func TestDiffObeysTheLimitsFromFlux(t *testing.T) {
	space := env.Space(t)
	w := newWorkTree(t, space.Namespace)
	space.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: fairlead-system}}`)
	space.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: fairlead-flux-limits, namespace: fairlead-system},
  data: {kustomize-controller: --default-service-account=nobody --no-cross-namespace-refs}}`)
	t.Cleanup(func() { env.Kubectl(t, "-n", "fairlead-system", "delete", "configmap", "fairlead-flux-limits") })
	wantAll(t, w.fairlead("diff", "-f", w.path("root.yaml")), ":nobody", "forbidden")

	w.replace("root.yaml", "kind: GitRepository", "namespace: other, kind: GitRepository")
	wantAll(t, w.fairlead("diff", "-f", w.path("root.yaml")), "cross-namespace references are turned off")
}
