package local_test

import (
	"os"
	"path"
	"strings"
	"testing"
)

// offline is the namespace of work trees whose commands get no cluster.
const offline = "no-cluster"

func TestBuildFindsWhatALaterChildMakes(t *testing.T) {
	w := newWorkTree(t, offline)
	wantGolden(t, "build", w.fairlead("build", "-f", w.path("root.yaml"), "-R"))
	wantAll(t, w.fairlead("build", "-f", w.path("root.yaml"), "-R", "--show-secrets"), "postgres://app:hunter2-old@db")
}

func TestBuildTakesInputsFromFlagsAndNamesMissingOnes(t *testing.T) {
	w := newWorkTree(t, offline)
	w.write("values.yaml", "password: hunter2-file")
	w.write("typo.yaml", "{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: a}, spec: {pth: app}}")
	w.write("pulled.yaml", "{apiVersion: helm.fairlead.dev/v1, kind: HelmRelease, metadata: {name: web}, spec: {chartRef: {kind: OCIRepository, name: web}, values: {password: abcdef}}}")
	run(t, w.dir, "helm", "package", "chart")
	for _, c := range []struct{ reason, args, want string }{
		{"A missing Secret is named.", "ks/app -f DIR/cluster/apps.yaml", "Secret/NAMESPACE/settings is in no file"},
		{"A file supplies it.", "ks/app -f DIR/cluster/apps.yaml -f DIR/settings/secret.yaml", "app:***@db"},
		{"A flag that stands in for a Secret is secret.", "ks/app -f DIR/cluster/apps.yaml --var PASSWORD=hunter2", "app:***@db"},
		{"Missing values are named.", "-f DIR/cluster/web.yaml", "--values web=FILE"},
		{"A file stands in for them.", "-f DIR/cluster/web.yaml --values web=DIR/values.yaml", "colour: blue"},
		{"A chart from a registry is not fetched.", "-f DIR/pulled.yaml", "--chart web=PATH"},
		{"An archive stands in for it.", "-f DIR/pulled.yaml --chart web=DIR/web-1.0.0.tgz", "colour: red"},
		{"So does a folder.", "-f DIR/pulled.yaml --chart web=DIR/chart", "colour: red"},
		{"A flag that has no effect is a mistake.", "-f DIR/root.yaml --chart wbe=DIR/chart", "names no HelmRelease"},
		{"A file of values is no manifest.", "-f DIR/root.yaml -f DIR/values.yaml", "values.yaml holds no Kubernetes object"},
		{"A file with nothing to build is named.", "-f DIR/app/config.yaml", "config.yaml holds no Kustomization"},
		{"A misspelt field would build the wrong path.", "-f DIR/typo.yaml", `unknown field "spec.pth"`},
	} {
		t.Run(c.reason, func(t *testing.T) {
			got := w.fairlead(append([]string{"build"}, strings.Fields(strings.ReplaceAll(c.args, "DIR", w.dir))...)...)
			wantAll(t, got, c.want)
			wantNone(t, got, "hunter2", "aHVudGVy")
		})
	}
}

func TestAChildOfAnotherSourceNeedsItsOwnFolder(t *testing.T) {
	w := newWorkTree(t, offline)
	w.replace("cluster/web.yaml", "name: repo", "name: charts")
	args := []string{"build", "-f", w.path("root.yaml"), "-R"}
	wantAll(t, w.fairlead(args...), "left out", "--source charts=DIR", "exit 0")
	wantAll(t, w.fairlead(append(args, "--source", "charts="+w.dir)...), "name: only-blue")
}

func TestDecryptedValuesStayMaskedInChildren(t *testing.T) {
	w := newWorkTree(t, offline)
	run(t, w.dir, "age-keygen", "-o", "key.txt")
	recipient := strings.TrimSpace(run(t, w.dir, "age-keygen", "-y", "key.txt"))
	w.replace("root.yaml", "prune: true", "prune: true\n  decryption: {provider: sops, secretRef: {name: keys}}")
	w.replace("cluster/web.yaml", "blue", "hunter2-colour")
	run(t, w.dir, "sops", "--encrypt", "--in-place", "--age", recipient, "--encrypted-regex", "^colour$", "cluster/web.yaml")

	args := []string{"build", "-f", w.path("root.yaml"), "-R"}
	wantAll(t, w.fairlead(args...), "Secret/NAMESPACE/keys", "--sops-key", "exit 1")
	args = append(args, "--sops-key", w.path("key.txt"))
	got := w.fairlead(args...)
	wantAll(t, got, "\n  colour: '***'", "exit 0")
	wantNone(t, got, "hunter2")
	wantAll(t, w.fairlead(append(args, "--show-secrets")...), "\n  colour: hunter2-colour")
}

func TestTheCheckoutIsReadAsItWouldBePacked(t *testing.T) {
	w := newWorkTree(t, offline)
	run(t, w.dir, "git", "init", "-q")
	for _, file := range []string{"cluster/.gitlab-ci", "cluster/draft", "cluster/untracked", "cluster/forced", "shared/linked"} {
		w.write(file+".yml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: has-"+strings.TrimLeft(file[strings.Index(file, "/")+1:], ".")+"}}")
	}
	w.write(".gitignore", "untracked.yml\nforced.yml\n")
	run(t, w.dir, "git", "add", "-f", "cluster/forced.yml")
	check(t, os.Symlink("../shared", w.path("cluster/shared")))
	args := []string{"build", "-f", w.path("root.yaml")}
	got := w.fairlead(args...)
	wantAll(t, got, "has-draft", "has-forced", "has-linked")
	wantNone(t, got, "has-gitlab-ci", "has-untracked")

	w.write("cluster/.sourceignore", "draft.yml\r\n")
	got = w.fairlead(args...)
	wantAll(t, got, "has-forced")
	wantNone(t, got, "has-draft")

	check(t, os.Symlink("../../outside.yaml", w.path("cluster/outside.yaml")))
	wantAll(t, w.fairlead(args...), "it points outside the repository", "exit 1")
}

func TestASourcesSparseCheckoutAndIncludeApply(t *testing.T) {
	w := newWorkTree(t, offline)
	configMap := func(name string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: has-" + name + "}}"
	}
	app := w.writeApp("shop", "", configMap("outside"))
	for _, file := range []string{"shop/kept/own", "shop/lib/replaced", "library/base/ignored", "library/other/elsewhere"} {
		w.write(file+".yaml", configMap(path.Base(file)))
	}
	w.write("library/base/replaced.yaml", configMap("included"))
	w.write("sources.yaml", `{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: repo},
  spec: {sparseCheckout: [shop/kept, shop/lib], include: [{repository: {name: shared}, fromPath: base, toPath: shop/lib}]}}
---
{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: shared}, spec: {ignore: ignored.yaml}}`)
	args := []string{"build", app, "-f", w.path("sources.yaml")}
	wantAll(t, w.fairlead(args...), "--source shared=DIR", "exit 1")

	args = append(args, "--source", "shared="+w.path("library"))
	got := w.fairlead(args...)
	wantAll(t, got, "has-own", "has-included", "exit 0")
	wantNone(t, got, "has-outside", "has-replaced", "has-ignored", "has-elsewhere")

	w.replace("sources.yaml", "ignore: ignored.yaml", "include: [{repository: {name: repo}}]")
	wantAll(t, w.fairlead(args...), "repo includes itself", "exit 1")
	w.replace("sources.yaml", "include: [{repository: {name: repo}}]", "sparseCheckout: [typo]")
	wantAll(t, w.fairlead(args...), `there is no "typo"`, "exit 1")
}
