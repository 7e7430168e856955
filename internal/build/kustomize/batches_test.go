package kustomize

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text/yamlfile"
)

// manyObjects has references that cross folders, a base that is used twice, a Component and awkward text.
func manyObjects() map[string][]byte {
	files := map[string][]byte{
		"base/kustomization.yaml": []byte("resources: [map.yaml, empty.yaml]"),
		"base/empty.yaml":         nil,
		"base/map.yaml":           []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}}"),
		"part/kustomization.yaml": []byte("{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [hook.yaml], commonAnnotations: {from: part}}"),
		"part/hook.yaml": []byte(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook},
			webhooks: [{name: a.b.c, clientConfig: {service: {name: web-7, namespace: old}}}]}`),
	}
	for _, twin := range []string{"left", "right"} {
		files["apps/"+twin+"/kustomization.yaml"] = []byte("{namespace: " + twin + ", resources: [../../base]}")
	}
	for i := range 30 {
		folder := fmt.Sprintf("apps/%d/", i)
		files[folder+"kustomization.yaml"] = []byte("{namespace: new, resources: [all.yaml], commonLabels: {a: b}, images: [{name: web, newTag: '2'}]}")
		files[folder+"all.yaml"] = []byte(strings.NewReplacer("THIS", fmt.Sprint(i), "OTHER", fmt.Sprint(29-i)).Replace(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: account-THIS, namespace: old}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: binding-THIS}, subjects: [{kind: ServiceAccount, name: account-OTHER, namespace: old}]}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: widget-THIS}
text: |+
  ---

---
{apiVersion: v1, kind: Service, metadata: {name: web-THIS, namespace: old}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web-THIS}, spec: {template: {spec: {containers: [{name: main, image: web}]}}}}
`))
	}
	return files
}

func patched(patches ...core.Patch) Overrides {
	return Overrides{Components: []string{"../part"}, Patches: patches}
}

func TestBatchesGiveWhatTheWholeBuildGives(t *testing.T) {
	for _, c := range []struct {
		reason        string
		overrides     Overrides
		extra, fields string
		inBatches     bool
	}{
		{reason: "References follow a namespace across folders.", overrides: Overrides{Components: []string{"../part"}}, inBatches: true},
		{reason: "A new name may be referred to anywhere.", overrides: Overrides{NamePrefix: "x-"}},
		{reason: "A patch can select objects of many batches.", inBatches: true, overrides: patched(
			core.Patch{Target: &core.Selector{Kind: "Deployment"}, Patch: "{kind: Deployment, metadata: {name: web-1}, spec: {replicas: 2}}"},
			core.Patch{Target: &core.Selector{Name: "web-.*"}, Patch: "- {op: add, path: /metadata/labels/c, value: d}"},
		)},
		{reason: "A patch goes with the objects that it names.", inBatches: true, overrides: patched(core.Patch{
			Patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web-0}, spec: {replicas: 2}}\n---\n" +
				"{apiVersion: example.com/v1, kind: Widget, metadata: {name: widget-9}, text: new}",
		})},
		{reason: "And with those that it refers to.", inBatches: true, overrides: patched(
			core.Patch{Target: &core.Selector{Name: "binding-0"}, Patch: "- {op: replace, path: /subjects/0/name, value: account-9}"},
		)},
		{reason: "Any object may get such a reference.", overrides: patched(
			core.Patch{Target: &core.Selector{Kind: "ClusterRoleBinding"}, Patch: "{kind: X, metadata: {name: x}, subjects: [{name: account-9}]}"},
		)},
		{reason: "A patch may rename.", overrides: patched(
			core.Patch{Target: &core.Selector{Name: "account-9"}, Patch: "- {op: replace, path: /metadata/name, value: new}"},
		)},
		{reason: "A patch for a missing object is an error.", overrides: patched(core.Patch{Patch: "{apiVersion: v1, kind: Service, metadata: {name: none}}"})},
		{reason: "So is one for an object of another folder.", fields: ", patches: [{patch: '{apiVersion: v1, kind: Service, metadata: {name: web-1}}'}]"},
		{reason: "One object twice is an error.", overrides: Overrides{Namespace: "one"}},
		{
			reason: "So are two Namespaces that get one name.",
			extra:  "{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: z}}",
		},
	} {
		t.Run(c.reason, func(t *testing.T) {
			files := manyObjects()
			files["apps/extra/kustomization.yaml"], files["apps/extra/all.yaml"] = []byte("{namespace: new, resources: [all.yaml]"+c.fields+"}"), []byte(c.extra)
			b := newBuild(task{}, newHost(t.Context(), Request{Tree: artifact.FromFiles(files)}).answer)
			if err := b.stageFolder("apps", &c.overrides); err != nil {
				t.Fatal(err)
			}
			got, done, _ := b.runInBatches(mounted("apps"))
			if done != c.inBatches {
				t.Fatalf("in batches: %v", done)
			}
			if !done {
				return
			}
			want, err := b.run(mounted("apps"), krusty.ReorderOptionUnspecified, &yamlfile.Size{})
			if diff := cmp.Diff(want, got, cmp.AllowUnexported(Document{}, resid.Gvk{})); err != nil || diff != "" || len(got) != 153 {
				t.Errorf("%d objects, %v\n%s", len(got), err, diff)
			}
		})
	}
}
