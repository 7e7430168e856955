package adoption_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/testenv"
)

const password = "hunter2-old"

var workloadKinds = []schema.GroupVersionKind{
	{Group: "apps", Version: "v1", Kind: "Deployment"}, {Version: "v1", Kind: "ConfigMap"}, {Version: "v1", Kind: "Secret"},
	{Version: "v1", Kind: "PersistentVolumeClaim"}, {Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "Role"},
}

// world is a namespace in which Flux has deployed testdata/repository, and Fairlead is installed beside it.
type world struct {
	*testenv.Space
	t           *testing.T
	repository  *gitserver.Repository
	inventories map[string][]any
	// meddle sees each change to an object of Flux's, and returns true to leave it unanswered.
	meddle atomic.Pointer[func(*unstructured.Unstructured) bool]
}

func newWorld(t *testing.T) *world {
	w := &world{Space: env.Space(t), t: t, inventories: map[string][]any{}}
	t.Cleanup(w.clearUp)
	var err error
	w.repository, err = gitserver.Create(filepath.Join(scratch, w.Namespace+".git"), filepath.Join(t.TempDir(), "work"))
	check(t, err)
	files, fill := os.DirFS("testdata/repository"), strings.NewReplacer("NAMESPACE", w.Namespace, "GITURL", gitURL+"/"+w.Namespace+".git")
	check(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		return errors.Join(err, w.repository.Write(map[string]string{name: fill.Replace(string(content))}))
	}))
	w.push()

	w.setPassword(password)
	for name, folder := range map[string]string{"root": "cluster", "infra": "infra", "apps": "apps", "paused": "paused", "tenant": "tenant"} {
		w.applyAsFlux(name, folder)
	}
	w.installAsFlux()
	w.answerAsFlux()
	w.await("Flux's status", func() bool {
		return !slices.ContainsFunc(w.allTheirs(), func(obj unstructured.Unstructured) bool { return field(&obj, "status.conditions") == "<nil>" })
	})
	w.patchTheirKustomization("paused", "flux", `{"spec":{"suspend":true}}`)
	w.patchTheirKustomization("apps", "tuner", `{"spec":{"timeout":"9m"}}`)
	for _, name := range controllers {
		w.installFairlead(name)
	}
	return w
}

func (w *world) setPassword(value string) {
	w.Apply(`{apiVersion: v1, kind: Secret, metadata: {name: settings, namespace: "@NS@"}, stringData: {password: ` + value + `}}`)
}

// installFairlead writes the Deployment that stands for a controller which runs as a process.
func (w *world) installFairlead(name string) {
	w.Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: fairlead-system, labels: {app.kubernetes.io/part-of: fairlead}},
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: fairlead}]}}}}`, name))
	w.await("the rollout of "+name, func() bool {
		var deployment appsv1.Deployment
		check(w.t, env.Client.Get(w.t.Context(), client.ObjectKey{Namespace: "fairlead-system", Name: name}, &deployment))
		return deployment.Status.ObservedGeneration == deployment.Generation
	})
}

func (w *world) clearUp() {
	env.ReportOnFailure(w.t, w.Namespace)
	ctx := context.Background()
	for _, obj := range slices.Concat(w.allOurs(), w.allTheirs(), w.list(workloadKinds[0])) {
		// Suspended, it is given no finalizer again.
		err := env.Client.Patch(ctx, &obj, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"fairlead.dev/suspend":"over"}}}`)))
		check(w.t, client.IgnoreNotFound(err))
	}
	testenv.Eventually(w.t, func() error {
		left := slices.Concat(w.allOurs(), w.allTheirs(), w.list(workloadKinds[0]))
		for _, obj := range left {
			check(w.t, client.IgnoreNotFound(env.Client.Delete(ctx, &obj)))
		}
		if len(left) > 0 {
			return fmt.Errorf("%s is still there", manifest.IDOf(&left[0]))
		}
		return nil
	})
}

func (w *world) adopt(flags ...string) string {
	output := strings.ReplaceAll(adoptVia(w.t, kubeconfig, "", flags...), w.Namespace, "NS")
	wantNone(w.t, output, "hunter2", "aHVudGVy")
	return output
}

func (w *world) push() {
	_, err := w.repository.Commit("Change something")
	check(w.t, err)
}

// deliver pushes, and has Fairlead fetch.
func (w *world) deliver() {
	w.push()
	head, err := w.repository.Git("rev-parse", "HEAD")
	check(w.t, err)
	w.Annotate("GitRepository/repo", "fairlead.dev/reconcile", strings.TrimSpace(head))
}

func (w *world) read(name string) string {
	content, err := os.ReadFile(filepath.Join(w.repository.WorkTree, name))
	check(w.t, err)
	return string(content)
}

func (w *world) write(name, content string) {
	check(w.t, w.repository.Write(map[string]string{name: w.Fill(content)}))
}

func (w *world) replace(name, old, fresh string) {
	w.t.Helper()
	wantAll(w.t, w.read(name), old)
	w.write(name, strings.ReplaceAll(w.read(name), old, fresh))
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	testenv.Eventually(w.t, func() error {
		if !holds() {
			return errors.New(what)
		}
		return nil
	})
}

func (w *world) list(kinds ...schema.GroupVersionKind) (all []unstructured.Unstructured) {
	for _, kind := range kinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		check(w.t, env.Client.List(context.Background(), list, client.InNamespace(w.Namespace)))
		all = append(all, list.Items...)
	}
	return all
}

func (w *world) allTheirs() (all []unstructured.Unstructured) {
	for kind, resource := range fluxKinds {
		all = append(all, w.list(resource.GroupVersion().WithKind(kind))...)
	}
	return all
}

func (w *world) allOurs() (all []unstructured.Unstructured) {
	for kind, resource := range fluxKinds {
		if id, translates := flux.Counterpart(manifest.ID{Group: resource.Group, Kind: kind}); translates {
			all = append(all, w.list(id.GroupKind().WithVersion("v1"))...)
		}
	}
	return all
}

func (w *world) theirs(kind, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(fluxKinds[kind].GroupVersion().WithKind(kind))
	check(w.t, env.Client.Get(w.t.Context(), client.ObjectKey{Namespace: w.Namespace, Name: name}, obj))
	return obj
}

func (w *world) patchTheirKustomization(name, manager, patch string) {
	check(w.t, env.Client.Patch(w.t.Context(), w.theirs("Kustomization", name), client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner(manager)))
}

func field(obj *unstructured.Unstructured, path string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(path, ".")...)
	return fmt.Sprint(value)
}

// picture maps objects to the given fields of theirs.
func picture(objects []unstructured.Unstructured, paths ...string) map[string][]string {
	all := map[string][]string{}
	for _, obj := range objects {
		for _, path := range paths {
			all[manifest.IDOf(&obj).String()] = append(all[manifest.IDOf(&obj).String()], field(&obj, path))
		}
	}
	return all
}

// identities covers Helm's revisions too, since each is a Secret.
func (w *world) identities() map[string][]string {
	return picture(w.list(workloadKinds...), "metadata.uid", "metadata.generation", "metadata.deletionTimestamp", "metadata.labels.status", "data")
}

func (w *world) wantSame(what string, before, after map[string][]string) {
	w.t.Helper()
	if diff := cmp.Diff(before, after); diff != "" {
		w.t.Fatalf("%s have changed (-before +after):\n%s", what, diff)
	}
}

func (w *world) wantNoCounterparts() {
	w.t.Helper()
	w.wantSame("Fairlead's objects", map[string][]string{}, picture(w.allOurs(), "metadata.annotations"))
}

// signatures gives an object's labels and field managers as text.
func signatures(obj *unstructured.Unstructured) string {
	text := fmt.Sprint(obj.GetLabels())
	for _, entry := range obj.GetManagedFields() {
		text += fmt.Sprintf(" <%s %s>", entry.Manager, entry.Operation)
	}
	return text
}

func (w *world) wantHandedOver() {
	w.t.Helper()
	for _, obj := range w.allTheirs() {
		wantAll(w.t, fmt.Sprint(obj.GetAnnotations()), "handed-over", "kustomize.toolkit.fluxcd.io/reconcile:disabled", "fluxcd.controlplane.io/reconcile:disabled")
		if obj.GetKind() != "FluxInstance" {
			wantAll(w.t, field(&obj, "spec"), "suspend:true")
		}
	}
	for _, ref := range []string{"Kustomization/root", "Kustomization/infra", "Kustomization/apps", "Kustomization/tenant", "HelmRelease/web"} {
		w.AwaitField(ref, "status.sync", "Synced")
		w.WantField(ref, "spec.sync.mode", "<nil>")
	}
	w.WantField("Kustomization/paused", "spec.suspend", "true")
	for _, ref := range []string{"Deployment/shop", "ConfigMap/seed", "ConfigMap/paused", "ClusterRole/@NS@:reader"} {
		wantAll(w.t, signatures(w.Live(ref)), "kustomize.fairlead.dev/name", "<fairlead-kustomize Apply>")
		wantNone(w.t, signatures(w.Live(ref)), "kustomize.toolkit.fluxcd.io", "<kustomize-controller")
	}
	wantAll(w.t, signatures(w.Live("Deployment/web")), "helm.fairlead.dev/name", "<fairlead-helm Apply>")
	wantNone(w.t, signatures(w.Live("Deployment/kustomize-controller")), "fairlead")
}

func (w *world) wantHandedBack() {
	w.t.Helper()
	w.wantNoCounterparts()
	for _, obj := range w.list(workloadKinds...) {
		wantNone(w.t, fmt.Sprint(obj.GetName(), obj.GetLabels()), "fairlead")
	}
	for ref, manager := range map[string]string{"Deployment/shop": "<kustomize-controller Apply>", "Deployment/web": "<helm-controller Apply>"} {
		wantAll(w.t, signatures(w.Live(ref)), "toolkit.fluxcd.io/name", manager)
		wantNone(w.t, signatures(w.Live(ref)), "fairlead")
	}
	wantAll(w.t, w.Kubectl("get", "role", "web", "--output=jsonpath={.rules}"), "source.toolkit.fluxcd.io")
	wantNone(w.t, signatures(w.Live("Namespace/@NS@")), "fairlead")
}

// suspensions says, for each object of Flux's, whether it is suspended or shielded.
func (w *world) suspensions() map[string][]string {
	all := map[string][]string{}
	for _, obj := range w.allTheirs() {
		annotations := obj.GetAnnotations()
		all[manifest.IDOf(&obj).String()] = []string{
			fmt.Sprint(field(&obj, "spec.suspend") == "true"),
			annotations["fairlead.dev/handover"], annotations["kustomize.toolkit.fluxcd.io/reconcile"], annotations["fluxcd.controlplane.io/reconcile"],
		}
	}
	return all
}
