package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

func TestDriftIsUndoneAndNamed(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/all.yaml": documents(configMap("a", "1"), configMap("bystander", "1"), deployment("web", "web:1"))})
	p.deploy("app", "")
	before := len(p.requests())

	p.Patch("ConfigMap/a", "someone", "data: {value: edited}")
	p.AwaitField("ConfigMap/a", "data.value", "1")
	p.AwaitEvent("app", "DriftRepaired", "ConfigMap/"+p.ns+"/a", "data.value", "someone")
	// The later edits concern health too, which may see one of them before its repair and rightly say so.
	for _, request := range p.requests()[before:] {
		if request.Subresource == "status" {
			t.Errorf("a repair needs no status write, but there was %s", request)
		}
	}

	p.Kubectl("scale", "deployment/web", "--replicas=5")
	p.AwaitField("Deployment/web", "spec.replicas", "1")
	p.AwaitEvent("app", "DriftRepaired", "spec.replicas", "kubectl")

	p.Patch("Deployment/web", "kubectl-label", "metadata: {labels: {added: by-hand}}")
	p.AwaitField("Deployment/web", "metadata.labels.added", "<nil>")

	p.Patch("Deployment/web", "someone", "metadata: {labels: {kustomize.fairlead.dev/name: null}}")
	p.AwaitField("Deployment/web", "metadata.labels", fmt.Sprintf("map[kustomize.fairlead.dev/name:app kustomize.fairlead.dev/namespace:%s]", p.ns))

	p.Delete("ConfigMap/a")
	p.AwaitField("ConfigMap/a", "data.value", "1")
	p.AwaitEvent("app", "DriftRepaired", "deleted")

	for _, request := range p.requests()[before:] {
		if request.Name == "bystander" {
			t.Errorf("a repair concerns one object, but there was %s", request)
		}
	}
}

func TestWhatOthersAddOnPurposeIsNoDrift(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/web.yaml": deployment("web", "web:1")})
	p.deploy("app", "")
	p.Kubectl("rollout", "restart", "deployment/web")
	p.Patch("Deployment/web", "an-operator", "metadata: {labels: {theirs: kept}}")
	p.Patch("Deployment/web", "kubectl-patch", "metadata: {finalizers: [test.test/hold], annotations: {fairlead.dev/prune: disabled}}")
	version := p.Live("Deployment/web").GetResourceVersion()
	p.reconcileNow("app")
	p.WantField("Deployment/web", "metadata.resourceVersion", version)
}

func TestIgnoredFieldsAreLeftAlone(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/all.yaml": documents(deployment("web", "web:1"), deployment("other", "web:1"), configMap("a", "1"))})
	p.deploy("app", `
ignore:
- {paths: [/spec/replicas, /spec/template/spec/containers/0/image], target: {kind: Deployment, name: "w.*"}}
- {paths: [/data], target: {kind: ConfigMap}}`)
	p.WantField("Deployment/web", "spec.replicas", "1")

	p.Kubectl("scale", "deployment/web", "deployment/other", "--replicas=5")
	p.Kubectl("set", "image", "deployment/web", "main=web:hand")
	p.AwaitField("Deployment/other", "spec.replicas", "1")
	p.commit(files{"app/all.yaml": documents(annotated(deployment("web", "web:2"), "new: annotation"), configMap("a", "2"))})
	p.await("app", p.applied, synced)
	p.WantField("Deployment/web", "metadata.annotations.new", "annotation")
	p.WantField("Deployment/web", "spec.replicas", "5")
	if containers := p.Field("Deployment/web", "spec.template.spec.containers"); !strings.Contains(containers, "web:hand") {
		t.Errorf("the ignored image was changed: %s", containers)
	}
	// Nobody else owns this one, so leaving it out would have deleted it.
	p.WantField("ConfigMap/a", "data.value", "1")
}

func TestAnIgnoredFieldInsideAnAtomicListKeepsItsLiveValue(t *testing.T) {
	p := parallelProject(t)
	role := func(verb, resource string) string {
		return fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: @NS@}, rules: [{apiGroups: [apps], verbs: [%s], resources: [%s]}]}", verb, resource)
	}
	p.commit(files{"app/role.yaml": role("get", "deployments")})
	p.deploy("app", "ignore: [{paths: [/rules/0/verbs/0]}]")
	p.Apply(role("list", "daemonsets"))
	p.AwaitField("ClusterRole/@NS@", "rules", "[map[apiGroups:[apps] resources:[deployments] verbs:[list]]]")
}

func TestWithoutSelfHealDriftIsOnlyReported(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1"), "app/c.yaml": configMap("c", "1")})
	p.deploy("app", "sync: {selfHeal: false}")
	p.Patch("ConfigMap/a", "someone", "data: {value: edited}")
	p.Delete("ConfigMap/c")
	p.await("app", ready, outOfSync("DriftDetected", "/a: data.value changed by someone", "/c: it was deleted"))
	p.AwaitEvent("app", "Warning DriftDetected", "someone")

	p.commit(files{"app/b.yaml": configMap("b", "2")})
	p.await("app", p.applied)
	p.reconcileNow("app")
	p.WantField("ConfigMap/b", "data.value", "2")
	p.WantField("ConfigMap/a", "data.value", "edited")
	p.WantAbsent("ConfigMap/c")

	p.Patch("ConfigMap/a", "someone", "data: {value: '1'}")
	p.commit(files{"app/c.yaml": configMap("c", "2")})
	p.await("app", p.applied, synced)
}

func TestTheSuspendAnnotationHoldsAHotfix(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1")})
	p.deploy("app", "")
	p.Annotate("ConfigMap/a", core.SuspendAnnotation, "incident 42")
	p.Patch("ConfigMap/a", "kubectl-edit", "data: {value: hotfix}")
	p.commit(files{"app/a.yaml": configMap("a", "2"), "app/b.yaml": configMap("b", "2")})
	p.await("app", p.applied, outOfSync("ObjectSuspended", "ConfigMap/"+p.ns+"/a", "incident 42"))
	p.WantField("ConfigMap/a", "data.value", "hotfix")
	p.WantField("ConfigMap/b", "data.value", "2")

	p.Annotate("ConfigMap/a", core.SuspendUntilAnnotation, time.Now().Add(2*time.Second).Format(time.RFC3339))
	p.AwaitField("ConfigMap/a", "data.value", "2")
	p.WantField("ConfigMap/a", "metadata.annotations", "<nil>")

	p.Annotate("ConfigMap/a", core.SuspendAnnotation, "incident 43")
	p.await("app", outOfSync("ObjectSuspended"))
	p.commit(files{"app/a.yaml": removed})
	p.await("app", p.applied, outOfSync("PruneWaiting", "incident 43"))
	p.Live("ConfigMap/a")
	p.Annotate("ConfigMap/a", core.SuspendAnnotation, removed)
	p.AwaitGone("ConfigMap/a")
}

func TestAnotherManagerIsNotFoughtForEver(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", "")
	testenv.Eventually(t, func() error {
		p.Patch("ConfigMap/a", "terraform", "data: {value: theirs}")
		return outOfSync("DriftDetected", "terraform", "again and again")(p.await("app"))
	})
	p.AwaitEvent("app", "Warning DriftDetected", "terraform")
	writes := slices.DeleteFunc(p.requests(), func(r testenv.Request) bool { return !r.IsWrite() || r.Name != "a" || r.Code >= 400 })
	if len(writes) > 12 {
		t.Errorf("%d writes before backing off", len(writes))
	}
	// Backing off is not giving up.
	p.AwaitField("ConfigMap/a", "data.value", "1")
}

func TestTwoClaimantsAreToldAndDoNotFight(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"first/a.yaml": configMap("a", "first"), "second/a.yaml": configMap("a", "second"), "second/b.yaml": configMap("b", "1")})
	p.deploy("first", "")
	version := p.Live("ConfigMap/a").GetResourceVersion()
	p.declare("second", "")
	p.await("second", failing("OwnershipConflict", "ConfigMap/"+p.ns+"/a", p.ns+"/first"))
	p.AwaitEvent("second", "Warning OwnershipConflict")
	p.AwaitEvent("first", "Warning OwnershipConflict", p.ns+"/second")
	p.WantField("ConfigMap/a", "metadata.resourceVersion", version)
	p.Live("ConfigMap/b")

	p.Delete("Kustomization/second")
	p.AwaitGone("Kustomization/second")
	p.WantField("ConfigMap/a", "metadata.resourceVersion", version)
}

func TestDriftIsRepairedWhileTheBuildIsBroken(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", "")
	p.commit(files{"app/a.yaml": "{"})
	p.await("app", failing(meta.BuildFailedReason))
	p.Delete("ConfigMap/a")
	p.AwaitField("ConfigMap/a", "data.value", "1")
}

func TestAJobThatItsTTLRemovedIsNotRunAgain(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/job.yaml": job("once", "v1", shortTTL)})
	p.declare("app", "wait: true")
	p.await("app", progressing("Job/", "not completed"))
	p.expireJob("once")
	p.await("app", p.applied, healthy, synced)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.await("app", p.applied)
	p.reconcileNow("app")
	p.WantAbsent("Job/once")

	p.commit(files{"app/job.yaml": job("once", "v2", shortTTL)})
	p.AwaitField("Job/once", "kind", "Job")
}

func TestNothingIsCreatedInATerminatingNamespace(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", "{targetNamespace: @NS@-going, createNamespace: true}")
	p.Delete("Namespace/@NS@-going")
	testenv.Eventually(t, func() error {
		env.Kubectl(t, "-n", p.ns+"-going", "delete", "configmap", "a", "--ignore-not-found")
		return outOfSync("", "namespace is terminating")(p.await("app"))
	})
	p.await("app", ready)
}
