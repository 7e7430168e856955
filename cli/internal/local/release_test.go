package local_test

import (
	"path/filepath"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
)

// writeFluxChart adds a chart that renders Flux's objects, and its HelmRelease. It returns the flag that names that.
func (w workTree) writeFluxChart(spec string) string {
	w.write("tenant/Chart.yaml", "{apiVersion: v2, name: tenant, version: 1.0.0}")
	w.write("tenant/templates/all.yaml", `{{ if .Capabilities.APIVersions.Has "source.toolkit.fluxcd.io/v1" }}
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: team}, spec: {suspend: true, interval: 1h, url: "http://127.0.0.1:1/team"}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: odd}, spec: {interval: 1h, url: "http://127.0.0.1:1/odd", novelty: true}}
{{ end }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: tuned, labels: {helm.toolkit.fluxcd.io/driftDetection: disabled}}, data: {size: small}}
`)
	w.write("tenant.yaml", `{apiVersion: helm.fairlead.dev/v1, kind: HelmRelease, metadata: {name: tenant, namespace: `+w.namespace+`},
  spec: {interval: 1h, chart: {spec: {chart: ./tenant, sourceRef: {kind: GitRepository, name: repo}}}, `+spec+`}}`)
	return "--filename=" + w.path("tenant.yaml")
}

func TestBuildTranslatesAChartsFluxObjects(t *testing.T) {
	w := newWorkTree(t, offline)
	got := w.fairlead("build", w.writeFluxChart("compatibility: Flux"))
	wantAll(t, got, "apiVersion: source.fairlead.dev/v1", "branch: master", "held: tenant/templates/all.yaml: GitRepository/NAMESPACE/odd", "exit 0")
	wantNone(t, got, "name: odd", "source.toolkit.fluxcd.io/v1")
	wantNone(t, w.fairlead("build", w.writeFluxChart("compatibility: None")), "name: team")
}

func TestDiffAgreesWithATranslatingRelease(t *testing.T) {
	startControllers(t)
	space := env.Space(t)
	w := newWorkTree(t, space.Namespace)
	const settings = "install: {disableWait: true}, driftDetection: {mode: enabled}"
	file := w.writeFluxChart("compatibility: Flux, " + settings)
	wantAll(t, w.fairlead("diff", file), "GitRepository/NAMESPACE/team", "source.fairlead.dev/v1", "exit 1")

	run(t, w.dir, "git", "init", "-q", "-b", "main")
	run(t, w.dir, "git", "add", ".")
	run(t, w.dir, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-q", "-m", "Start")
	run(t, w.dir, "git", "clone", "-q", "--bare", ".", filepath.Join(scratch, "tenant.git"))
	space.Apply(`{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: repo, namespace: "@NS@"},
  spec: {interval: 1h, ref: {branch: main}, url: "` + gitURL + `/tenant.git"}}`)
	space.Kubectl("apply", file)
	testenv.Await(space, "tenant", testenv.Condition[*helmv1.HelmRelease](meta.ReadyCondition, metav1.ConditionTrue, "InstallSucceeded"))
	space.Patch("ConfigMap/tuned", "tuner", "data: {size: large}")
	wantAll(t, w.fairlead("diff", file), "held: ", "exit 0")

	// Switching it off renders anew, and here that drops the source.
	wantAll(t, w.fairlead("diff", w.writeFluxChart(settings)), "GitRepository/NAMESPACE/team", "size: small", "exit 1")
}

// installTenant installs the chart in dir/tenant with the helm command.
func installTenant(t *testing.T, dir, namespace string, flags ...string) {
	t.Helper()
	helm, err := localcluster.FindTool("helm")
	check(t, err)
	admin, err := env.Kubeconfig("someone", "system:masters")
	check(t, err)
	run(t, dir, helm, append([]string{"install", "tenant", "./tenant", "--kubeconfig", admin, "--namespace", namespace}, flags...)...)
}

func TestDiffForeseesAnAdoption(t *testing.T) {
	space := env.Space(t)
	w := newWorkTree(t, space.Namespace)
	file := w.writeFluxChart("commonMetadata: {labels: {team: a}}")
	w.write("tenant/templates/all.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: random, labels: {team: a}}, stringData: {key: {{ randAlpha 9 }}}}")
	installTenant(t, w.dir, space.Namespace)
	if got := w.fairlead("diff", file); got != "exit 0\n" {
		t.Errorf("diff of a release that would be adopted as it is:\n%s", got)
	}
	w.replace("tenant.yaml", "team: a", "team: b")
	wantAll(t, w.fairlead("diff", file), "team: b", "exit 1")
}

func TestBuildRefusesWhatTheControllerWould(t *testing.T) {
	w := newWorkTree(t, offline)
	file := w.writeFluxChart("")
	w.write("open.json", "{}")
	w.write("tenant/values.schema.json", `{"$ref": "file://`+w.path("open.json")+`"}`)
	got := w.fairlead("build", file)
	wantAll(t, got, "may refer only to http and https")
	wantNone(t, got, "exit 0")

	w.write("tenant/values.schema.json", "{}")
	w.write("tenant/templates/loop.yaml", "{{ range until 900000000 }}{{ end }}")
	wantAll(t, w.fairlead("build", file), "HelmRelease/NAMESPACE/tenant", "Helm was stopped", "(--max-build-")
}

func TestBuildMasksWhatATemplateMakesOfASecretValue(t *testing.T) {
	w := newWorkTree(t, offline)
	file := w.writeFluxChart("valuesFrom: [{kind: Secret, name: values}]")
	w.write("secret.yaml", "password: planted")
	w.write("tenant/templates/loud.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: loud}, data: {value: {{ upper .Values.password }}}}")
	got := w.fairlead("build", file, "--values=tenant="+w.path("secret.yaml"))
	wantAll(t, got, "name: loud", "size: small", "app.kubernetes.io/managed-by: Helm", "exit 0")
	wantNone(t, got, "PLANTED")
}
