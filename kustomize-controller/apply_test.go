package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

func TestACommitIsAppliedChangedAndPruned(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/b.yml": configMap("b", "1")})
	p.deploy("app", "")
	p.AwaitEvent("app", "Normal Applied", "ConfigMap/"+p.ns+"/a created")

	p.commit(files{"app/a.yaml": configMap("a", "2"), "app/b.yml": removed})
	ks := p.await("app", p.applied, synced, healthy)
	p.WantField("ConfigMap/a", "data.value", "2")
	p.WantAbsent("ConfigMap/b")
	if got, want := fmt.Sprint(ks.Status.Inventory.Entries), fmt.Sprint([]core.InventoryEntry{{ID: p.ns + "_a__ConfigMap", Version: "v1"}}); got != want {
		t.Errorf("inventory is %s, want %s", got, want)
	}
	p.AwaitEvent("app", "Normal Pruned", "ConfigMap/"+p.ns+"/b")
}

func TestTheSpecCustomizesTheBuild(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{
		"app/kustomization.yaml":   "resources: [web.yaml]\nimages: [{name: web, newTag: '1.20'}]\n",
		"app/web.yaml":             strings.Replace(deployment("web", "web"), "  namespace: @NS@\n", "", 1),
		"extra/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonAnnotations: {extra: added}\n",
	})
	p.deploy("app", `
targetNamespace: @NS@
namePrefix: pre-
nameSuffix: -post
components: [../extra]
images: [{name: web, newName: mirror/web}]
commonMetadata: {labels: {team: blue}}
patches: [{target: {kind: Deployment}, patch: '[{"op": "replace", "path": "/spec/replicas", "value": 3}]'}]`)
	const web = "Deployment/pre-web-post"
	p.WantField(web, "spec.replicas", "3")
	p.WantField(web, "metadata.labels.team", "blue")
	p.WantField(web, "metadata.annotations.extra", "added")
	if containers := p.Field(web, "spec.template.spec.containers"); !strings.Contains(containers, "image:mirror/web:1.20") {
		t.Errorf("want the new name with the old tag, got %s", containers)
	}
}

func TestBadInputIsNamedAndChangesNothing(t *testing.T) {
	good := service("web", "ports: [{port: 80}]")
	for name, c := range map[string]struct {
		why, spec string
		change    files
		want      expectation
	}{
		"indentation": {
			why:    "a file that does not parse must not pass for a removed one",
			change: files{"app/web.yaml": "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n namespace: x\n"},
			want:   failing(meta.BuildFailedReason, "app/web.yaml", "line "),
		},
		"misspelt field": {
			why:    "the server would drop the field in silence",
			change: files{"app/web.yaml": service("web", "ports: [{port: 80}], selecter: {app: web}")},
			want:   failing(meta.ReconciliationFailedReason, "app/web.yaml", "Service/", "/web", "selecter"),
		},
		"invalid value with force": {
			why: "force is for immutable fields, not for invalid ones", spec: "force: true",
			change: files{"app/web.yaml": service("web", "ports: [{port: 700000}]")},
			want:   failing(meta.ReconciliationFailedReason, "700000"),
		},
		"immutable and invalid with force": {
			why: "the replacement could not be created", spec: "force: true",
			change: files{"app/web.yaml": service("web", "clusterIP: None, ports: [{port: 700000}]")},
			want:   failing(meta.ReconciliationFailedReason, "700000"),
		},
		"unknown kind": {
			why:    "a typo in a kind must not prune the object",
			change: files{"app/web.yaml": strings.Replace(good, "Service", "Servise", 1)},
			want:   failing(meta.ReconciliationFailedReason, "app/web.yaml", "Servise", "CRD"),
		},
		"no namespace": {
			why:    "guessing a namespace would apply it to the wrong one",
			change: files{"app/web.yaml": strings.Replace(good, "  namespace: @NS@\n", "", 1)},
			want:   failing(meta.ReconciliationFailedReason, "app/web.yaml", "no namespace"),
		},
		"invalid namespace": {
			why:    "an underscore would also corrupt the inventory",
			change: files{"app/web.yaml": strings.Replace(good, "@NS@", "a_b", 1)},
			want:   failing(meta.ReconciliationFailedReason, "app/web.yaml", "not a valid name"),
		},
		"missing path": {
			why:    "a folder that is gone is not an empty one",
			change: files{"app/web.yaml": removed, "app/other.yaml": removed, "elsewhere/readme.md": "x"},
			want:   failing(meta.InvalidPathReason, "app"),
		},
		"remote base": {
			why:    "it would be fetched with no credentials, limits or revision",
			change: files{"app/kustomization.yaml": "resources: ['https://git.test/org/repo//base?ref=main']\n"},
			want:   failing(meta.BuildFailedReason, "include"),
		},
		"unknown directive": {
			why:    "a misspelt protection must not go unnoticed",
			change: files{"app/web.yaml": annotated(good, "fairlead.dev/prune: disable")},
			want:   failing(meta.BuildFailedReason, "fairlead.dev/prune", "disabled"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t)
			p.commit(files{"app/web.yaml": good, "app/other.yaml": configMap("other", "1")})
			p.deploy("app", c.spec)
			before, lastGood := p.Live("Service/web").GetResourceVersion(), p.revision

			p.commit(c.change)
			ks := p.await("app", c.want, outOfSync(""))
			if p.Live("Service/web").GetResourceVersion() != before || ks.Status.LastAppliedRevision != lastGood {
				t.Errorf("something changed, although %s", c.why)
			}
			p.Live("ConfigMap/other")
			p.AwaitEvent("app", "Warning")

			p.commit(files{"app/web.yaml": good, "app/other.yaml": configMap("other", "3"), "app/kustomization.yaml": removed})
			p.await("app", p.applied, synced)
			p.AwaitEvent("app", "Normal Recovered")
		})
	}
}

func TestAStageIsWrittenOnlyIfAllOfItIsValid(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/all.yaml": documents(configMap("good", "1"), service("bad", "ports: [{port: 0}]"), deployment("later", "web"))})
	p.declare("app", "")
	p.await("app", failing(meta.ReconciliationFailedReason, "Service/"))
	p.WantAbsent("ConfigMap/good")
	p.WantAbsent("Deployment/later")
}

func TestARepeatedFailureIsRetriedButReportedOnce(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": strings.Replace(configMap("a", "1"), "@NS@", "@NS@-later", 1)})
	p.declare("app", "retryInterval: 100ms")
	p.await("app", failing(meta.ReconciliationFailedReason, "not found"))
	testenv.Eventually(t, func() error {
		if tries := len(env.Requests(func(r testenv.Request) bool { return r.Namespace == p.ns+"-later" })); tries < 15 {
			return fmt.Errorf("only %d requests", tries)
		}
		return nil
	})
	p.Apply(namespace("@NS@-later"))
	p.await("app", p.applied)
	p.AwaitEvent("app", "Recovered")
	if warnings := p.CountEvents("app", "Warning"); warnings != 1 {
		t.Errorf("%d warnings, want 1", warnings)
	}
}

func TestDefinitionsGoBeforeTheirObjects(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/all.yaml": documents(
		widget("w", "size: 1"), strings.Replace(configMap("inside", "1"), "@NS@", "@NS@-new", 1), widgetCRD, namespace("@NS@-new"))})
	p.deploy("app", "")
	p.WantField("Widget/w", "spec.size", "1")
	if warnings := p.CountEvents("app", "Warning"); warnings > 0 {
		t.Errorf("waiting for a CRD is no failure: %q", p.Events("app"))
	}
}

func TestARemovedStringDataKeyLeavesTheSecret(t *testing.T) {
	p := parallelProject(t)
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: @NS@}\nstringData: {%s}\n"
	p.commit(files{"app/s.yaml": fmt.Sprintf(secret, "one: a, two: b")})
	p.deploy("app", "")
	p.commit(files{"app/s.yaml": fmt.Sprintf(secret, "one: a")})
	p.await("app", p.applied)
	p.WantField("Secret/s", "data", "map[one:YQ==]")
}

func TestAnImmutableFieldNeedsForce(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/job.yaml": job("migrate", "v1", "")})
	p.deploy("app", "")
	first := p.Live("Job/migrate").GetUID()

	p.commit(files{"app/job.yaml": job("migrate", "v2", "")})
	p.await("app", failing(meta.ReconciliationFailedReason, "immutable", "spec.force"))
	p.WantField("Job/migrate", "metadata.uid", string(first))

	p.commit(files{"app/job.yaml": annotated(job("migrate", "v2", ""), "kustomize.toolkit.fluxcd.io/force: Enabled")})
	p.await("app", p.applied)
	second := p.Live("Job/migrate").GetUID()

	p.Patch("Job/migrate", "test", "metadata: {finalizers: [test.test/hold]}")
	p.declare("app", "force: true")
	p.commit(files{"app/job.yaml": job("migrate", "v3", "")})
	p.await("app", failing(meta.ProgressingReason, "terminating"))
	p.Patch("Job/migrate", "test", "metadata: {finalizers: null}")
	p.await("app", p.applied)
	if third := p.Live("Job/migrate").GetUID(); second == first || third == second {
		t.Errorf("the Job was not recreated each time: %s, %s, %s", first, second, third)
	}
}

func TestTheSSADirective(t *testing.T) {
	p := parallelProject(t)
	manifests := func(value string) files {
		return files{"app/all.yaml": documents(
			annotated(configMap("once", value), "fairlead.dev/ssa: IfNotPresent"),
			annotated(configMap("theirs", value), "fairlead.dev/ssa: IfNotPresent"),
			annotated(configMap("never", value), "fairlead.dev/ssa: ignore"),
			annotated(configMap("merged", value), "kustomize.toolkit.fluxcd.io/ssa: merge"))}
	}
	p.Apply(configMap("theirs", "theirs"))
	p.commit(manifests("1"))
	p.deploy("app", "")
	p.Patch("ConfigMap/merged", "kubectl-edit", "data: {added: kept}")
	p.commit(manifests("2"))
	p.await("app", p.applied, synced)
	p.WantField("ConfigMap/once", "data.value", "1")
	p.WantField("ConfigMap/theirs", "data.value", "theirs")
	p.WantAbsent("ConfigMap/never")
	p.WantField("ConfigMap/merged", "data", "map[added:kept value:2]")

	p.Delete("ConfigMap/theirs")
	p.AwaitField("ConfigMap/theirs", "data.value", "2")
}

func TestAnObjectMadeWithKubectlIsTakenOver(t *testing.T) {
	p := parallelProject(t)
	env.KubectlWithInput(t, p.Fill(configMap("a", "1")+"  stale: x\n  later: 'y'\n"), "apply", "-f", "-")
	uid := p.Live("ConfigMap/a").GetUID()
	p.commit(files{"app/a.yaml": configMap("a", "1") + "  later: 'y'\n"})
	p.deploy("app", "")
	p.WantField("ConfigMap/a", "data", "map[later:y value:1]")
	p.WantField("ConfigMap/a", "metadata.annotations", "<nil>")

	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.await("app", p.applied)
	p.WantField("ConfigMap/a", "data", "map[value:1]")
	p.WantField("ConfigMap/a", "metadata.uid", string(uid))
}

func TestCreateNamespaceNeverPrunesIt(t *testing.T) {
	p := parallelProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", "{targetNamespace: @NS@-made, createNamespace: true}")
	p.Delete("Kustomization/app")
	p.AwaitGone("Kustomization/app")
	p.Live("Namespace/@NS@-made")
}

func TestAMissingOrCorruptArtifactChangesNothing(t *testing.T) {
	p := parallelProject(t)
	p.declare("app", "")
	p.await("app", failing(meta.ArtifactFailedReason, "GitRepository/"+p.ns+"/repo", "not found"))
	p.publish("repo", nil)
	p.await("app", failing(core.SourceNotReadyReason, "no artifact yet"))
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.await("app", p.applied)

	content := testenv.Tarball(t, files{"app/a.yaml": p.Fill(configMap("a", "2"))})
	artifact := p.artifacts.Serve(p.revision, content)
	p.artifacts.Replace(artifact, testenv.Tarball(t, files{"app/a.yaml": p.Fill(configMap("a", "forged"))}))
	p.publish("repo", artifact)
	p.await("app", failing(meta.ArtifactFailedReason, "digest"))
	p.WantField("ConfigMap/a", "data.value", "1")

	// The revision is the same, as when only an included repository has changed.
	p.artifacts.Replace(artifact, content)
	p.AwaitField("ConfigMap/a", "data.value", "2")
}

func TestTheCRDRefusesWhatCannotWork(t *testing.T) {
	p := parallelProject(t)
	for spec, want := range map[string]string{
		"interval: soon":                   "duration",
		"interval: 0s":                     "positive",
		"timeout: 99999999999h":            "duration",
		"createNamespace: true":            "needs targetNamespace",
		"ignore: [{paths: [replicas]}]":    "paths[0]",
		"deletionPolicy: delete":           "Unsupported value",
		"decryption: {provider: gitcrypt}": "Unsupported value",
	} {
		if err := p.TryApply(kustomization("app", spec)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", spec, err, want)
		}
	}
	if err := p.TryApply(kustomization(strings.Repeat("x", 64), "")); err == nil || !strings.Contains(err.Error(), "63") {
		t.Errorf("a name too long for a label: got %v", err)
	}
}
