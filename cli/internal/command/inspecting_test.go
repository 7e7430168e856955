package command

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fairlead.dev/cli/internal/session"
)

func (w *world) testInspect(t *testing.T) {
	w.transcript(t, "inspect").run("get", "get ks -A", "get shop -o yaml", "get helmrelease worker -o json", "get -n kube-system", "get -n kube-system -o json",
		"tree ks/cluster -n fairlead-system", "tree worker -o yaml", "history shop", "history hr/worker", "events gitrepository/cluster -n kube-system",
		"why shop", "why hr/worker -o yaml", "plan shop", "__complete why ks/", "__complete why hr w")
	w.await(t, "events ks/shop", "kustomization/shop")
	wantText(t, w.run(t.Context(), "", "completion bash"), "__start_fairlead")
}

// addPod stands in for the controller manager, and gives a Deployment one pod.
func (w *world) addPod(t *testing.T, namespace, deployment string) {
	owner := func(kind string) string {
		uid := w.Kubectl(t, "-n", namespace, "get", kind, deployment, "-o", "jsonpath={.metadata.uid}")
		return fmt.Sprintf("name: %s, namespace: %s, labels: {app: %[1]s}, ownerReferences: [{apiVersion: apps/v1, kind: %[3]s, name: %[1]s, uid: %[4]s, controller: true}]", deployment, namespace, kind, uid)
	}
	const spec = "spec: {containers: [{name: main, image: example.com/main}]}"
	w.KubectlWithInput(t, fmt.Sprintf("apiVersion: apps/v1\nkind: ReplicaSet\nmetadata: {%s}\nspec: {selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[2]s}}, %s}}",
		owner("Deployment"), deployment, spec), "create", "-f", "-")
	w.KubectlWithInput(t, fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {%s}\n%s", owner("ReplicaSet"), spec), "create", "-f", "-")
}

func (w *world) testTrace(t *testing.T) {
	w.addPod(t, "default", "shop")
	tr := w.transcript(t, "trace")
	tr.run("trace deploy/shop", "trace pod shop -o yaml", "trace deployments.apps/worker", "trace ks/shop", "trace service/kubernetes", "trace deploy/shpo", "trace gadget/shop")
	w.Kubectl(t, "delete", "pod/shop", "replicaset/shop")

	// The annotation must do without the artifact.
	tr.run("suspend gitrepository/cluster -n fairlead-system")
	w.Kubectl(t, "-n", "fairlead-system", "wait", "gitrepository/cluster", "--for=condition=Suspended")
	source := []string{"-n", "fairlead-system", "patch", "gitrepository/cluster", "--subresource=status", "--type=merge", "-p"}
	address := w.Kubectl(t, "-n", "fairlead-system", "get", "gitrepository/cluster", "-o", "jsonpath={.status.artifact.url}")
	w.Kubectl(t, append(source, `{"status":{"artifact":{"url":"http://absent.fairlead-system.svc/a.tar.gz"}}}`)...)
	tr.run("trace deploy/shop", "trace ks/shop")
	w.Kubectl(t, append(source, fmt.Sprintf(`{"status":{"artifact":{"url":%q}}}`, address))...)
	tr.run("why shop", "resume gitrepository/cluster -n fairlead-system")
}

func (w *world) addApp(t *testing.T, name, spec string) {
	w.KubectlWithInput(t, fmt.Sprintf("apiVersion: kustomize.fairlead.dev/v1\nkind: Kustomization\nmetadata: {name: %s, namespace: trouble}\nspec: {interval: 1h, prune: true, targetNamespace: trouble, %s}", name, spec), "create", "-f", "-")
}

func (w *world) testWhy(t *testing.T) {
	const source = "sourceRef: {kind: GitRepository, name: cluster, namespace: fairlead-system}, "
	w.Kubectl(t, "create", "namespace", "trouble")
	w.addApp(t, "lost", "sourceRef: {kind: GitRepository, name: absent}")
	w.addApp(t, "unbuilt", source+"path: absent")
	w.addApp(t, "refused", source+"path: refused")
	w.addApp(t, "crashing", source+"path: shop, wait: true")
	w.addApp(t, "patient", source+"path: gated, dependsOn: [{name: crashing}]")
	w.await(t, "get refused -n trouble", "[Failed] refused/settings.yaml")
	w.await(t, "tree crashing -n trouble", "Deployment/trouble/shop")
	w.await(t, "trace deploy/shop -n trouble", "Applied by")
	w.addPod(t, "trouble", "shop")
	w.Kubectl(t, "-n", "trouble", "patch", "pod/shop", "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Running","containerStatuses":[{"name":"main","image":"","imageID":"","ready":false,"restartCount":3,
		"state":{"waiting":{"reason":"CrashLoopBackOff"}},"lastState":{"terminated":{"reason":"Error","exitCode":2,"message":"a secret"}}}]}}`)
	tr := w.transcript(t, "why")
	for _, app := range [][2]string{{"lost", "at: source"}, {"unbuilt", "at: build"}, {"refused", "at: apply"}, {"crashing", "at: pod"}, {"patient", "dependency"}} {
		w.await(t, "why -n trouble "+app[0], app[1])
		tr.run("why -n trouble " + app[0])
	}
	tr.run("reconcile unbuilt -n trouble")
}

func (w *world) testWatch(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	reader, writer := io.Pipe()
	go func() {
		root := New(session.New(nil, writer, writer))
		root.SetArgs([]string{"get", "ks/lost", "-n", "trouble", "-w", "--kubeconfig", w.kubeconfig})
		_ = writer.CloseWithError(root.ExecuteContext(ctx))
	}()
	lines := bufio.NewScanner(reader)
	awaitLine := func(fragment string) {
		for lines.Scan() {
			if strings.Contains(lines.Text(), fragment) {
				return
			}
		}
		t.Fatalf("the watch ended without %q: %v", fragment, lines.Err())
	}
	awaitLine("kustomization/lost")
	w.run(ctx, "", "suspend lost -n trouble --reason lunch")
	awaitLine("lunch")
	w.Kubectl(t, "-n", "trouble", "delete", "ks/lost")
	awaitLine("Deleted")
}

func (w *world) testBadInput(t *testing.T) {
	empty := filepath.Join(w.dir, "empty")
	check(t, os.WriteFile(empty, nil, 0o600))
	tr := w.transcript(t, "bad-input")
	tr.run("get --kubeconfig "+empty, "get --context absent", "get kustomisations", "get -o xml", "why", "why ks/shpo", "why cluster", "why nothing-like-it",
		"why ks/", "why gadget/shop", "tree gitrepository/cluster -n fairlead-system", "suspend shop --for -1h", "suspend shop --reason false", "install -n other",
		"get ks --as nobody", "suspend ks/shop --as nobody", "install --as nobody", "get ks/shop -A", "install --export --force-conflicts",
		"bootstrap --url "+strings.Replace(w.gitURL, "http:", "ssh:", 1)+" --path . --ca-file main_test.go --private-key-file main_test.go --known-hosts-file main_test.go")

	closed := httptest.NewServer(nil)
	closed.Close()
	tr.run("get --server "+closed.URL, "uninstall --server "+closed.URL)
}
