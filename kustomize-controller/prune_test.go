package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

func TestWhatAFailedApplyCreatedIsPruned(t *testing.T) {
	p := parallelProject(t)
	const role = "@NS@:odd_name__with.punctuation"
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/new.yaml": documents(clusterRole(role), service("bad", "ports: [{port: 0}]"))})
	p.declare("app", "")
	p.await("app", failing(meta.ReconciliationFailedReason))
	p.Live("ClusterRole/" + role)
	p.commit(files{"app/new.yaml": removed})
	p.await("app", p.applied, synced)
	p.WantAbsent("ClusterRole/" + role)
}

func TestProtectedObjectsAreNeverPruned(t *testing.T) {
	p := parallelProject(t)
	protected := map[string]string{
		"ours":    annotated(configMap("ours", "1"), "fairlead.dev/prune: Disabled"),
		"flux":    strings.Replace(configMap("flux", "1"), "metadata:\n", "metadata:\n  labels: {kustomize.toolkit.fluxcd.io/prune: disabled}\n", 1),
		"argo":    annotated(configMap("argo", "1"), "argocd.argoproj.io/sync-options: 'Validate=false, Prune=false'"),
		"by-hand": configMap("by-hand", "1"),
		"ignored": configMap("ignored", "1"),
	}
	changes := files{"app/stays.yaml": configMap("stays", "1"), "app/goes.yaml": configMap("goes", "1")}
	for name, manifest := range protected {
		changes["app/"+name+".yaml"] = manifest
	}
	p.commit(changes)
	p.deploy("app", "")
	p.Annotate("ConfigMap/by-hand", "fairlead.dev/prune", "disabled")
	p.commit(files{"app/ignored.yaml": annotated(configMap("ignored", "1"), "fairlead.dev/ssa: Ignore")})
	p.await("app", p.applied)

	changes = files{"app/goes.yaml": removed}
	for name := range protected {
		changes["app/"+name+".yaml"] = removed
	}
	p.commit(changes)
	p.await("app", p.applied, synced)
	p.WantAbsent("ConfigMap/goes")
	for name := range protected {
		p.Live("ConfigMap/" + name)
	}
}

func TestAnObjectThatIsNoLongerOursIsNotPruned(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1")})
	p.deploy("app", "")
	p.Annotate("Kustomization/app", core.SuspendAnnotation, "true")
	p.await("app", suspended())
	p.Delete("ConfigMap/a")
	p.Apply(configMap("a", "someone else's"))
	p.commit(files{"app/a.yaml": removed})
	p.Annotate("Kustomization/app", core.SuspendAnnotation, removed)
	if ks := p.await("app", p.applied); len(ks.Status.Inventory.Entries) != 1 {
		t.Errorf("inventory: %v", ks.Status.Inventory)
	}
	p.Live("ConfigMap/a")
}

// denyDeletion installs an admission policy for one ConfigMap, and returns what lifts it.
func (p *project) denyDeletion(name string) func() {
	p.t.Helper()
	p.Apply(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: @NS@}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [configmaps]}]},
  validations: [{expression: "oldObject.metadata.namespace != '@NS@' || oldObject.metadata.name != '%s'", message: deletions are frozen}]}}`, name))
	p.Apply("{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: @NS@}, spec: {policyName: @NS@, validationActions: [Deny]}}")
	testenv.Eventually(p.t, func() error {
		if env.Client.Delete(p.t.Context(), p.Named("ConfigMap/"+name), client.DryRunAll) == nil {
			return fmt.Errorf("the policy is not in force yet")
		}
		return nil
	})
	return func() { p.Kubectl("delete", "validatingadmissionpolicybinding", p.ns) }
}

func TestADeniedDeletionShowsAndIsRetried(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1")})
	p.deploy("app", "retryInterval: 200ms")
	lift := p.denyDeletion("a")
	p.commit(files{"app/a.yaml": removed})
	p.await("app", failing(meta.PruneFailedReason, "ConfigMap/"+p.ns+"/a", "deletions are frozen"))
	p.commit(files{"app/b.yaml": configMap("b", "2")})
	p.AwaitField("ConfigMap/b", "data.value", "2")
	lift()
	p.AwaitGone("ConfigMap/a")
	p.await("app", p.applied)
}

func TestObjectsOfAKindThatIsGoneCountAsGone(t *testing.T) {
	p := parallelProject(t)
	p.Apply(widgetCRD)
	p.commit(files{"app/w.yaml": widget("w", "size: 1"), "app/a.yaml": configMap("a", "1")})
	p.deploy("app", "retryInterval: 200ms")
	p.Delete("CustomResourceDefinition/widgets.@NS@.test")
	p.AwaitGone("CustomResourceDefinition/widgets.@NS@.test")
	p.commit(files{"app/w.yaml": removed})
	if ks := p.await("app", p.applied, synced); len(ks.Status.Inventory.Entries) != 1 {
		t.Errorf("inventory: %v", ks.Status.Inventory)
	}
}

func TestTheTargetNamespaceIsNeverPruned(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/ns.yaml": namespace("@NS@-other")})
	p.deploy("app", "{targetNamespace: @NS@, pruneGuard: Disabled}")
	p.commit(files{"app/ns.yaml": removed})
	p.await("app", p.applied, synced)
	p.Live("Namespace/@NS@")
}

func TestANamespaceIsSparedForAProtectedObjectInIt(t *testing.T) {
	p := parallelProject(t)
	inside := inOwnNamespace(annotated(configMap("data", "1"), "fairlead.dev/prune: disabled"))
	p.commit(files{"app/all.yaml": documents(namespace("@NS@-own"), inside)})
	p.deploy("app", "")
	p.Delete("Kustomization/app")
	p.AwaitGone("Kustomization/app")
	p.Live("Namespace/@NS@-own")
}

func TestANamespaceIsSparedForAHeldObjectInIt(t *testing.T) {
	p := parallelProject(t)
	const source = "{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: inside, namespace: @NS@-own}, " +
		"spec: {interval: 1h, suspend: true, url: 'https://git.test/r'%s}}"
	p.commit(files{"app/namespace.yaml": namespace("@NS@-own"), "app/source.yaml": fmt.Sprintf(source, "")})
	p.deploy("app", asFlux+"pruneGuard: Disabled")
	p.commit(files{"app/namespace.yaml": removed, "app/source.yaml": fmt.Sprintf(source, ", serviceAccountName: x")})
	p.await("app", p.applied, holds("spec.serviceAccountName"))
	p.WantField("Namespace/@NS@-own", "metadata.deletionTimestamp", "<nil>")
}

func TestDeletionPolicies(t *testing.T) {
	for name, c := range map[string]struct {
		why, spec string
		suspend   bool
		deleted   bool
	}{
		"mirror prune":    {why: "the default follows prune", deleted: true},
		"mirror no prune": {why: "the default follows prune", spec: "prune: false"},
		"delete":          {why: "the policy wins over prune", spec: "{prune: false, deletionPolicy: Delete}", deleted: true},
		"orphan":          {why: "the policy wins over prune", spec: "deletionPolicy: Orphan"},
		"suspended":       {why: "a suspended object deletes nothing", spec: "deletionPolicy: Delete", suspend: true},
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t)
			p.commit(files{"app/a.yaml": configMap("a", "1")})
			p.deploy("app", c.spec)
			if c.suspend {
				p.Annotate("Kustomization/app", core.SuspendAnnotation, "true")
			}
			p.Delete("Kustomization/app")
			p.AwaitGone("Kustomization/app")
			if deleted := p.Find("ConfigMap/a") == nil; deleted != c.deleted {
				t.Errorf("deleted is %t, although %s", deleted, c.why)
			}
		})
	}
}

func TestWaitForTermination(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", "deletionPolicy: WaitForTermination")
	p.Patch("ConfigMap/a", "test", "metadata: {finalizers: [test.test/hold]}")
	p.Delete("Kustomization/app")
	p.await("app", failing(meta.ProgressingReason, "termination of ConfigMap/"))
	p.Patch("ConfigMap/a", "test", "metadata: {finalizers: null}")
	p.AwaitGone("Kustomization/app")
}

func TestWithoutPruneObjectsStay(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "1")})
	p.deploy("app", "prune: false")
	p.commit(files{"app/a.yaml": removed})
	p.await("app", p.applied, synced)
	p.Live("ConfigMap/a")
}
