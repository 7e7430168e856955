package command

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/gitserver"
)

func (w *world) testInstall(t *testing.T) {
	tr := w.transcript(t, "install")
	tr.run("get", "check", "why ks/shop", "install --registry https://registry.example.com", "install --registry registry.example.com/platform",
		"install", "version --client", "version --client -o json")
	wantText(t, w.run(t.Context(), "", "version"), "registry.example.com/platform/source-controller:")
	if output := w.run(t.Context(), "", "check"); strings.Contains(output, markBad) || !strings.Contains(output, markGood+"  source-controller") {
		t.Errorf("check after an install:\n%s", output)
	}
	exported := w.run(t.Context(), "", "install --export --registry registry.example.com/platform")
	if strings.Contains(exported, "localhost/") {
		t.Error("the export still names a local image")
	}
	w.KubectlWithInput(t, exported, "apply", "--dry-run=server", "-f", "-")

	// As a locked-down install does.
	w.Kubectl(t, "delete", "clusterrolebinding", "fairlead-cluster-admin")
	w.Kubectl(t, "-n", "fairlead-system", "patch", "deployment", "kustomize-controller", "--type=json",
		"-p", `[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"--default-service-account=default"}]`)
	tr.run("install")
	if found := w.Kubectl(t, "get", "clusterrolebinding", "fairlead-cluster-admin", "--ignore-not-found"); found != "" {
		t.Error("a refused install has given cluster-admin back")
	}
	tr.run("install --force-conflicts")

	w.Kubectl(t, "-n", "fairlead-system", "delete", "deployment", "source-controller")
	wantText(t, w.run(t.Context(), "", "check"), "source-controller is not installed; run \"fairlead install\"\n[exit 1]")
	tr.run("install --registry registry.example.com/platform")

	// Beside a Flux that confines tenants.
	w.Kubectl(t, "create", "deployment", "flux", "--image=fluxcd/source-watcher", "--", "--no-cross-namespace-refs")
	w.Kubectl(t, "set", "serviceaccount", "deployment/flux", "flux")
	w.Kubectl(t, "create", "clusterrolebinding", "flux", "--clusterrole=crd-controller", "--serviceaccount=default:flux")
	wantText(t, w.run(t.Context(), "", "install"), "hold for Fairlead too: source-watcher --no-cross-namespace-refs")
	w.Kubectl(t, "-n", "fairlead-system", "delete", "configmap/fairlead-flux-limits", "clusterrolebinding/flux")
	w.Kubectl(t, "delete", "deployment/flux")
}

func (w *world) testBootstrap(t *testing.T) {
	token := filepath.Join(w.dir, "token")
	check(t, os.WriteFile(token, []byte(gitPassword+"\n"), 0o600))
	line := "bootstrap --timeout 1m --url " + w.gitURL + " --path cluster"
	w.transcript(t, "bootstrap").run(
		"bootstrap --url "+strings.Replace(w.gitURL, "http://", "git@", 1)+" --path cluster",
		"bootstrap --url "+strings.Replace(w.gitURL, "//", "//me:secret@", 1)+" --path cluster",
		"bootstrap --url "+w.gitURL,
		line+" --password-file "+token,
		line+" --username me --password-file absent",
		line+" --username me --password wrong",
		"why gitrepository/cluster -n fairlead-system",
		line+" --username me --password-file "+token,
		line,
		"bootstrap --url "+strings.Replace(w.gitURL, "http:", "https:", 1)+" --path cluster",
	)
	if strings.Contains(w.Kubectl(t, "get", "fairlead,events", "-A", "-o", "yaml"), gitPassword) {
		t.Error("the password is outside its Secret")
	}
	for _, app := range []string{"ks/shop", "hr/worker"} {
		w.await(t, "get "+app, " Ready ")
	}
}

func (w *world) testBootstrapAgain(t *testing.T) {
	configMap := func(name string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", namespace: kube-public}\n"
	}
	inSystem := func(args ...string) string {
		return w.Kubectl(t, append([]string{"-n", "fairlead-system"}, args...)...)
	}
	bootstrap := func(rest string) string {
		return w.run(t.Context(), "", "bootstrap --timeout 1m --name side --username me --password "+gitPassword+" --url "+rest)
	}
	other, err := gitserver.Create(filepath.Join(w.dir, "other.git"), filepath.Join(w.dir, "other"))
	check(t, err)
	check(t, other.Write(map[string]string{"old/decoy.yaml": configMap("decoy"), "new/kept.yaml": configMap("kept")}))
	_, err = other.Commit("Take over")
	check(t, err)
	_, err = other.Push()
	check(t, err)
	otherURL := strings.Replace(w.gitURL, "platform", "other", 1)
	uids := func() string {
		return w.Kubectl(t, "-n", "kube-public", "get", "configmap/kept", "configmap/decoy", "--ignore-not-found", "-o", "jsonpath={..metadata.uid}")
	}

	w.push(t, map[string]string{"old/kept.yaml": configMap("kept")})
	bootstrap(w.gitURL + " --path old --interval 7m")
	before := uids()
	wantText(t, bootstrap(otherURL+" --branch absent --path new"), "[exit 1]")
	wantText(t, inSystem("get", "ks/side", "-o", "jsonpath={.metadata.annotations}"), moveReason)
	if output := bootstrap(otherURL + " --branch main --path new"); strings.Contains(output, "[exit") {
		t.Errorf("an interrupted move was not finished:\n%s", output)
	}
	if after := uids(); before == "" || after != before {
		t.Errorf("the objects were %q before the move, and are %q after it", before, after)
	}

	inSystem("patch", "ks/side", "--type=merge", "-p", `{"spec":{"prune":false}}`)
	bootstrap(otherURL + " --path new")
	wantText(t, inSystem("get", "ks/side", "gitrepository/side", "-o", "jsonpath={.items[0].spec.prune} {.items[1].spec.interval}"), "false 7m")

	inSystem("patch", "gitrepository/side", "--type=merge", "-p", `{"spec":{"ref":{"tag":"v1"}}}`)
	wantText(t, bootstrap(otherURL+" --branch main --path new"), "spec.ref.tag, which would overrule --branch")
	inSystem("patch", "ks/side", "--type=merge", "-p", `{"spec":{"sourceRef":{"name":"theirs"}}}`)
	wantText(t, bootstrap(otherURL+" --path new"), "follows another source")
	inSystem("delete", "ks/side", "gitrepository/side")
}

// testUninstall has the worst order of events: the controllers run outside the cluster, so they never stop.
func (w *world) testUninstall(t *testing.T) {
	w.Kubectl(t, "-n", "fairlead-system", "create", "deployment", "mine", "--image=example.com/mine")
	w.Kubectl(t, "-n", "fairlead-system", "label", "deployment", "mine", "app.kubernetes.io/part-of=fairlead")
	kept := func() string {
		return w.Kubectl(t, "get", "deployments,configmaps,secrets", "-A", "-l", "!app.kubernetes.io/name",
			"-o", `jsonpath={range .items[*]}{.kind}/{.metadata.name} {.metadata.uid} {.metadata.deletionTimestamp}{"\n"}{end}`)
	}
	before := kept()
	wantText(t, before, "Secret/sh.helm.release.v1.worker.v1")
	finalizers := func() string { return w.Kubectl(t, "get", "ks/shop", "-o", "jsonpath={.metadata.finalizers}") }

	tr := w.transcript(t, "uninstall")
	tr.answer("n\n", "uninstall")
	w.KubectlWithInput(t, `apiVersion: v1
kind: Pod
spec: {serviceAccountName: helm-controller, containers: [{name: c, image: c, securityContext:
  {allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}]}
metadata: {name: slow, namespace: fairlead-system, finalizers: [example.com/slow],
    labels: {app.kubernetes.io/part-of: fairlead, app.kubernetes.io/name: helm-controller}}`, "create", "-f", "-")
	tr.run("uninstall --yes --timeout 200ms")
	// A controller's pod is still there, so nothing may have been released.
	wantText(t, finalizers(), "fairlead.dev/finalizer")

	w.Kubectl(t, "-n", "fairlead-system", "patch", "pod", "slow", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	tr.answer("y\n", "uninstall")
	tr.run("uninstall --yes", "check")
	if after := kept(); after != before {
		t.Errorf("before the uninstall:\n%s\nafter it:\n%s", before, after)
	}
	if left := w.Kubectl(t, "get", "crds,clusterroles,clusterrolebindings", "-l", "app.kubernetes.io/part-of=fairlead", "-o", "name"); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}
