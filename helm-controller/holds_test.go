package main

import (
	"os"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

func TestAHotfixIsKeptWithAKubeconfigThatMayNotWatchAllNamespaces(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.addAccount("deployer", "secrets,configmaps")
	env.AwaitAccess(t, p.Namespace, "deployer", authorizationv1.ResourceAttributes{Namespace: p.Namespace, Verb: "create", Resource: "secrets"}, true)
	path, err := env.ServiceAccountKubeconfig(p.Namespace, "deployer")
	check(t, err)
	kubeconfig, err := os.ReadFile(path)
	check(t, err)
	p.Kubectl("create", "secret", "generic", "remote", "--from-literal=value="+string(kubeconfig))
	const remote = "interval: 1s\nkubeConfig: {secretRef: {name: remote}}\n"
	p.release(remote)

	p.Annotate("ConfigMap/config", core.SuspendAnnotation, "incident")
	p.Patch("ConfigMap/config", "kubectl-edit", "data: {value: hotfix}")
	p.declare("app", remote+"values: {value: new}")
	p.AwaitEvent("app", "UpgradeSucceeded")
	p.WantField("ConfigMap/config", "data.value", "hotfix")

	p.Annotate("ConfigMap/config", core.SuspendAnnotation, testenv.Removed)
	p.AwaitField("ConfigMap/config", "data.value", "new")
	p.await("app", synced)
	p.Annotate("ConfigMap/config", core.SuspendAnnotation, "again")
	p.await("app", outOfSync("ObjectSuspended", "again"))
}

func TestAnObjectThatIsMarkedByHandIsLeftOutOfAnUpgrade(t *testing.T) {
	t.Parallel()
	for key, value := range map[string]string{"kustomize.toolkit.fluxcd.io/reconcile": "disabled", "fairlead.dev/ssa": "Ignore"} {
		t.Run(value, func(t *testing.T) {
			p := parallelProject(t, app(nil))
			p.release("")
			p.Annotate("ConfigMap/config", key, value)
			p.declare("app", "values: {value: new}")
			p.AwaitEvent("app", "UpgradeSucceeded")
			p.WantField("ConfigMap/config", "data.value", "default")
			p.await("app", outOfSync("ObjectSuspended", "marked"))
			p.Annotate("ConfigMap/config", key, testenv.Removed)
			p.AwaitField("ConfigMap/config", "data.value", "new")
		})
	}
}

func TestAMarkThatTheChartRendersHoldsNoUpgrade(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/marked.yaml": `{apiVersion: v1, kind: ConfigMap, data: {value: {{ .Values.value }}},
  metadata: {name: marked, annotations: { {{ if ne .Values.value "unmarked" }}kustomize.toolkit.fluxcd.io/reconcile: disabled{{ end }} }}}`}))
	for _, value := range []string{"first", "second", "unmarked"} {
		p.release("values: {value: " + value + "}")
		p.WantField("ConfigMap/marked", "data.value", value)
	}
}

func TestASuspendedObjectIsNotTakenOver(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: config, namespace: @NS@, annotations: {fairlead.dev/suspend: incident}}, data: {value: hotfix}}")
	p.declare("app", "")
	p.await("app", ready)
	p.WantField("ConfigMap/config", "data.value", "hotfix")
	p.Annotate("ConfigMap/config", core.SuspendAnnotation, testenv.Removed)
	p.AwaitField("ConfigMap/config", "data.value", "default")
}
