package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
)

// This test is not parallel, since the large build takes a core.
func TestALargeSuspendedKustomizationHoldsUpOnlyWhatItMentions(t *testing.T) {
	p, _ := startMoveIn(newProject(t), "")
	var many []string
	for i := range 3500 {
		many = append(many, deployment(fmt.Sprint("web", i), "web:1"))
	}
	p.commit(files{"large/all.yaml": documents(many...), "large/a.yaml": configMap("a", "1"), "from/c.yaml": configMap("c", "1")})
	p.declare("large", `{suspend: true, patches: [{target: {kind: Deployment}, patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}, spec: {replicas: 2}}'}]}`)
	p.commit(files{"from/moved.yaml": removed, "from/a.yaml": removed})
	p.AwaitGone("ConfigMap/moved")
	p.await("from", p.applied, outOfSync("PruneWaiting", "ConfigMap/"+p.ns+"/a", p.ns+"/large", "slow to build"))
}

func TestAManifestInUTF16HoldsUpOnlyWhatItMentions(t *testing.T) {
	p, _ := startMove(t, "")
	p.commit(files{"from/moved.yaml": removed, "to/b.yaml": strings.Join(strings.Split(p.Fill(configMap("b", "1")), ""), "\x00") + "\x00"})
	p.AwaitGone("ConfigMap/moved")
}

func TestAMoveByAVariableKeepsTheObject(t *testing.T) {
	p := parallelProject(t)
	vars := func(name string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: vars, namespace: @NS@}, data: {name: " + name + "}}"
	}
	p.commit(files{"from/vars.yaml": vars("b"), "from/moved.yaml": configMap("moved", "1"), "to/b.yaml": configMap("${name}", "2")})
	p.deploy("from", "")
	p.deploy("to", "{postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}, dependsOn: [{name: from}]}")
	uid := p.Live("ConfigMap/moved").GetUID()
	p.commit(files{"from/vars.yaml": vars("moved"), "from/moved.yaml": removed})
	p.awaitOwner("to", uid)
}

func TestASecretNameThatWasNeverAppliedIsNotHashed(t *testing.T) {
	p := parallelProject(t)
	p.Apply("{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: @NS@}, stringData: {name: hunter2-hunter2}}")
	p.commit(files{"app/a.yaml": configMap("${name}", "1"), "app/b.yaml": configMap("${name}-b", "1")})
	p.declare("app", "{postBuild: {substituteFrom: [{kind: Secret, name: vars}]}, dependsOn: [{name: never}]}")
	p.await("app", func(ks *kustomizev1.Kustomization) error {
		if declared := ks.Status.Declared; declared == nil || len(declared.Objects) > 0 || len(declared.Unknown) != 1 || declared.Unknown[0].Kind != "ConfigMap" {
			return fmt.Errorf("it declares %+v", declared)
		}
		return nil
	})
}

func TestAGeneratorsSecretSpecThatWasNeverAppliedIsNotHashed(t *testing.T) {
	p := parallelProject(t)
	p.Apply("{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: @NS@}, stringData: {one: hunter2-hunter2, other: hunter3-hunter3}}")
	declared := map[string]string{}
	for _, name := range []string{"one", "other"} {
		p.commit(files{name + "/a.yaml": `{apiVersion: source.fairlead.dev/v1, kind: ArtifactGenerator, metadata: {name: split, namespace: @NS@},
  spec: {sources: [{alias: repo, kind: GitRepository, name: "${` + name + `}"}]}}`})
		p.declare(name, "{postBuild: {substituteFrom: [{kind: Secret, name: vars}]}, dependsOn: [{name: never}]}")
		p.await(name, func(ks *kustomizev1.Kustomization) error {
			if ks.Status.Declared == nil || len(ks.Status.Declared.Objects) == 0 {
				return fmt.Errorf("it declares %+v", ks.Status.Declared)
			}
			declared[name] = string(ks.Status.Declared.Objects)
			return nil
		})
	}
	if declared["one"] != declared["other"] {
		t.Error("the hashes depend on the secret value")
	}
}

func TestAChildsPathIsNotShownIfItIsSecretOrHuge(t *testing.T) {
	p := parallelProject(t)
	p.Apply("{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: @NS@}, stringData: {path: ./hunter2-hunter2}}")
	p.commit(files{
		"secret/child.yaml": kustomization("a", "path: ${path}"),
		"huge/child.yaml":   kustomization("b", "path: "+strings.Repeat("x", 5000)),
	})
	for _, name := range []string{"secret", "huge"} {
		p.declare(name, "{postBuild: {substituteFrom: [{kind: Secret, name: vars}]}, dependsOn: [{name: never}]}")
		p.await(name, func(ks *kustomizev1.Kustomization) error {
			if declared := ks.Status.Declared; declared == nil || len(declared.Unknown) == 0 {
				return fmt.Errorf("it declares %+v", declared)
			}
			return nil
		})
		if unknown := p.await(name).Status.Declared.Unknown; len(unknown) != 1 || unknown[0].Paths != nil {
			t.Errorf("%s shows %.30q", name, unknown[0].Paths)
		}
	}
}

// This test is not parallel, so that no other app is waited for.
func TestAnAppThatHangsOnAWebhookHoldsUpNoDeletion(t *testing.T) {
	p, _ := startMoveIn(newProject(t), "")
	released := make(chan struct{})
	defer close(released)
	var asked atomic.Int32
	p.AddWebhook(`{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}`, func(*admissionv1.AdmissionRequest) *metav1.Status {
		asked.Add(1)
		<-released
		return nil
	})
	p.commit(files{"from/moved.yaml": removed, "to/c.yaml": configMap("c", "1")})
	p.AwaitGone("ConfigMap/moved")
	if ks := p.await("to"); asked.Load() != 1 || ready(ks) != nil {
		t.Errorf("the deletion came only after the pass that hung: %v", ks.Status.Conditions)
	}
}
