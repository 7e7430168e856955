package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/testenv"
)

func TestDiffAgreesWithTheControllers(t *testing.T) {
	startControllers(t)
	space := env.Space(t)
	w := newWorkTree(t, space.Namespace)
	wantGolden(t, "diff-new", w.fairlead("diff", "-f", w.path("root.yaml"), "-R"))

	run(t, w.dir, "git", "init", "-q", "-b", "main")
	run(t, w.dir, "git", "add", ".")
	run(t, w.dir, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-q", "-m", "Start")
	run(t, w.dir, "git", "clone", "-q", "--bare", ".", filepath.Join(scratch, "repo.git"))
	space.Apply(`{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: repo, namespace: "@NS@"},
  spec: {interval: 1h, ref: {branch: main}, url: "` + gitURL + `/repo.git"}}`)
	space.Kubectl("apply", "-f", w.path("root.yaml"))
	for _, name := range []string{"root", "settings", "app"} {
		testenv.Await(space, name, testenv.Condition[*kustomizev1.Kustomization](meta.ReadyCondition, metav1.ConditionTrue, meta.ReconciliationSucceededReason))
	}
	testenv.Await(space, "web", testenv.Condition[*helmv1.HelmRelease](meta.ReadyCondition, metav1.ConditionTrue, "InstallSucceeded"))

	space.Patch("ConfigMap/config", "tuner", "data: {tuned: high}")
	for _, args := range [][]string{{"ks/root", "-R"}, {"ks/app"}, {"hr", "web"}, {"-f", w.path("cluster/web.yaml")}} {
		if got := w.fairlead(append([]string{"diff"}, args...)...); got != "exit 0\n" {
			t.Errorf("diff %v of the applied commit:\n%s", args, got)
		}
	}
	wantAll(t, w.fairlead("build", "ks/app"), "postgres://app:***@db", "exit 0")

	for _, c := range []struct{ file, old, fresh string }{
		{"cluster/web.yaml", "  interval: 1h", "  releaseName: other\n  interval: 1h"},
		{"cluster/web.yaml", "  interval: 1h", "  storageNamespace: default\n  interval: 1h"},
		{"chart/Chart.yaml", "name: web", "name: renamed"},
	} {
		w.replace(c.file, c.old, c.fresh)
		wantAll(t, w.fairlead("diff", "-f", w.path("cluster/web.yaml")),
			"would be uninstalled first", "! recreate ConfigMap/NAMESPACE/only-blue", "would wait for approval", "exit 1")
		w.replace(c.file, c.fresh, c.old)
	}

	moved := w.writeApp("app-moved", "prune: true, ", "{apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: "+w.namespace+"}}")
	w.replace("app-moved.yaml", "{name: app-moved}", "{name: app}")
	wantAll(t, w.fairlead("diff", moved), "would wait for approval: spec.path changed from ./app to ./app-moved", "exit 1")

	w.replace("settings/secret.yaml", "hunter2-old", "hunter2-new")
	w.replace("app/config.yaml", "second line", "``` </details> @everyone <img src=x>")
	w.replace("app/hook.yaml", "once", "again")
	w.replace("cluster/web.yaml", "blue", "green")
	w.write("app/new.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: new}, data: {bell: "\e[31m"}}`)
	check(t, os.Remove(w.path("app/extra.yaml")))
	check(t, os.Remove(w.path("app/kept.yaml")))
	check(t, os.Rename(w.path("app/moving.yaml"), w.path("settings/moving.yaml")))
	wantGolden(t, "diff-changed", w.fairlead("diff", "ks/root", "-R"))
	wantGolden(t, "diff-markdown", w.fairlead("diff", "ks/app", "-o", "markdown", "--var", "PASSWORD=hunter2-flag"))

	check(t, os.Remove(w.path("cluster/web.yaml")))
	wantGolden(t, "diff-dropped", w.fairlead("diff", "ks/root"))

	for _, request := range env.Requests(func(r testenv.Request) bool { return r.User == user && r.IsWrite() }) {
		t.Errorf("diff wrote: %s", request)
	}
}

// writeApp adds a Kustomization with one file, and returns the flag that names it.
func (w workTree) writeApp(name, spec, content string) string {
	w.write(name+"/object.yaml", content)
	w.write(name+".yaml", "{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: "+name+"}, spec: {"+spec+
		"sourceRef: {kind: GitRepository, name: repo}, path: "+name+"}}")
	return "--filename=" + w.path(name+".yaml")
}

func TestDiffForeseesWhatADryRunAloneCannot(t *testing.T) {
	space := env.Space(t)
	w := newWorkTree(t, space.Namespace)
	configMap := func(name, rest string) string {
		return space.Fill("{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: '@NS@'}, " + rest + "}")
	}
	space.Apply(configMap("frozen", "immutable: true, data: {a: old}"))
	space.Apply(configMap("held", "data: {a: old}"))
	space.Annotate("ConfigMap/held", "fairlead.dev/suspend", "hotfix")
	far, err := env.Kubeconfig("stranger")
	check(t, err)
	space.Kubectl("create", "secret", "generic", "far", "--from-file=value="+far)

	wantAll(t, w.fairlead("diff", w.writeApp("fresh", "targetNamespace: not-yet, createNamespace: true, ", configMap("a", ""))),
		"+ create ConfigMap/not-yet/a (not validated, since its namespace is new)", "exit 1")
	wantAll(t, w.fairlead("diff", w.writeApp("lost", "targetNamespace: not-yet, ", configMap("a", ""))), `"not-yet" not found`, "exit 2")
	wantAll(t, w.fairlead("diff", w.writeApp("forced", "force: true, ", configMap("frozen", "immutable: true, data: {a: new}"))), "! recreate", "+     a: new", "exit 1")
	wantAll(t, w.fairlead("diff", w.writeApp("held", "", configMap("held", "data: {a: new}"))), "suspended: hotfix", "exit 0")
	wantAll(t, w.fairlead("diff", w.writeApp("remote", "kubeConfig: {secretRef: {name: far}}, ", configMap("a", ""))), `User "stranger"`, "exit 2")

	long := w.fairlead("diff", "-o", "markdown", w.writeApp("long", "", configMap("long", `data: {a: "`+strings.Repeat(`a line of text\n`, 6000)+`"}`)))
	if len(long) > 65536 || !strings.Contains(long, "```\n\n</details>\n\nThe rest is too long") {
		t.Errorf("a comment of %d bytes ends in %q", len(long), long[max(len(long)-200, 0):])
	}
}

func TestDiffMasksOldSecretsThatTheCheckoutNoLongerUses(t *testing.T) {
	space := env.Space(t)
	w := newWorkTree(t, space.Namespace)
	configMap := func(owner, value string) string {
		labels := ""
		if owner != "" {
			labels = ", labels: {kustomize.fairlead.dev/name: " + owner + ", kustomize.fairlead.dev/namespace: '@NS@'}"
		}
		return space.Fill("{apiVersion: v1, kind: ConfigMap, metadata: {name: db, namespace: '@NS@'" + labels + "}, data: {login: " + value + "}}")
	}
	space.Kubectl("create", "secret", "generic", "vars", "--from-literal=PASSWORD=hunter2-given")
	space.Apply(configMap("child", "hunter2-given"))
	w.writeApp("child", "", configMap("", "elsewhere"))
	parent := w.writeApp("parent", "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}, ", space.Fill(`{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization,
  metadata: {name: child, namespace: '@NS@'}, spec: {interval: 1h, prune: true, path: child, sourceRef: {kind: GitRepository, name: repo}}}`))

	for _, args := range [][]string{{"diff", parent, "-R"}, {"diff", w.writeApp("heir", "", configMap("", "elsewhere"))}} {
		got := w.fairlead(args...)
		wantAll(t, got, "login: elsewhere", "exit 1")
		wantNone(t, got, "hunter2")
	}
}

func TestWhatAParentPutIntoASpecIsMaskedFromBelow(t *testing.T) {
	space := env.Space(t)
	w := newWorkTree(t, space.Namespace)
	const source = "interval: 1h, prune: true, targetNamespace: '@NS@', sourceRef: {kind: GitRepository, name: repo}"
	children := func(labels, password string) []string {
		metadata := func(name string) string {
			return "metadata: {name: " + name + ", namespace: '@NS@', labels: {" + labels + "}}"
		}
		return []string{
			"{apiVersion: v1, kind: ConfigMap, " + metadata("values") + ", data: {values.yaml: 'login: " + password + "-file'}}",
			"{apiVersion: helm.fairlead.dev/v1, kind: HelmRelease, " + metadata("web") + ", spec: {interval: 1h, " +
				"chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: repo}}}, " +
				"valuesFrom: [{kind: ConfigMap, name: values}], values: {colour: turquoise, password: '" + password + "'}}}",
			"{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, " + metadata("child") + ", spec: {path: child, " + source +
				", postBuild: {substitute: {COLOUR: turquoise, LOGIN: '" + password + "'}}}}",
		}
	}
	w.write("parent/all.yaml", space.Fill(strings.Join(children("", "${PASSWORD}"), "\n---\n")))
	w.write("child/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {colour: '${COLOUR}', login: '${LOGIN}'}}")
	w.write("chart/templates/plain.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {a: {{ .Values.login }}, b: {{ .Values.password }}}}")
	space.Kubectl("create", "secret", "generic", "vars", "--from-literal=PASSWORD=hunter2-now")
	space.Apply("{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {name: parent, namespace: '@NS@'}, spec: {path: parent, " +
		source + ", postBuild: {substituteFrom: [{kind: Secret, name: vars}]}}}")

	for _, c := range []struct{ parent, password, colour string }{
		{"parent", "hunter2-now", "colour: turquoise"},
		{"parent", "hunter2-earlier", "colour: turquoise"},
		{"unknown", "hunter2-now", "colour: '***'"},
	} {
		for _, child := range children("kustomize.fairlead.dev/name: "+c.parent+", kustomize.fairlead.dev/namespace: '@NS@'", c.password) {
			space.Apply(child)
		}
		for _, args := range []string{"diff hr/web", "diff ks/child", "build hr/web"} {
			got := w.fairlead(strings.Fields(args)...)
			wantAll(t, got, c.colour)
			wantNone(t, got, "hunter2", "aHVudGVy")
		}
	}
}

func TestDiffExitsWith2OnAnError(t *testing.T) {
	w := newWorkTree(t, env.Namespace(t))
	app := func(name, spec, content string) string {
		return w.writeApp(name, spec+"targetNamespace: "+w.namespace+", ", content)
	}
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	for _, c := range []struct{ reason, args, want string }{
		{"A misspelt name is no empty diff.", "ks/nothing", "it is not in the cluster"},
		{"A bad flag must not pass for a difference.", "--nonsense", "unknown flag"},
		{"A misspelt source must not mean the checkout.", app("source", "", configMap) + " --source rpeo=" + w.dir, "rpeo=DIR names no source"},
		{"Only two formats exist.", "ks/a -o json", "text or markdown"},
		{"The server validates each object.", app("typo", "", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, dta: {}}"), "dta"},
		{"A kind needs its CRD.", app("kind", "", "{apiVersion: a.test/v1, kind: Widget, metadata: {name: a}}"), "is its CRD installed?"},
		{"The spec's account has no rights.", app("tenant", "serviceAccountName: tenant, ", configMap), "system:serviceaccount:NAMESPACE:tenant"},
		{"Nor has the default account.", app("plain", "", configMap) + " --default-service-account nobody", "system:serviceaccount:NAMESPACE:nobody"},
		{"A missing kubeconfig must not mean this cluster.", app("remote", "kubeConfig: {secretRef: {name: far}}, ", configMap), "Secret NAMESPACE/far not found"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			wantAll(t, w.fairlead(append([]string{"diff"}, strings.Fields(c.args)...)...), c.want, "exit 2\n")
		})
	}
}
