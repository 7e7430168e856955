package command

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fairlead.dev/cli/internal/local"
)

func fluxApp(name, path, spec string) string {
	return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec:
  interval: 1h
  prune: true
  path: %s
  %s
`, name, path, spec)
}

func fluxSource(name, url string) string {
	return fmt.Sprintf("---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {name: %s, namespace: flux-system}\nspec: {interval: 1m, url: %q}\n", name, url)
}

func from(source string) string { return "sourceRef: {kind: GitRepository, name: " + source + "}" }

// checkFiles runs flux check on a folder of a new repository, with no cluster.
func checkFiles(t *testing.T, files map[string]string, folder, flags string) string {
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, ".git"), 0o755))
	for name, content := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	offline := &world{kubeconfig: filepath.Join(dir, "no-kubeconfig")}
	return offline.run(t.Context(), "", "flux check "+filepath.Join(dir, folder)+" "+flags)
}

func TestFluxCheckReportsByFile(t *testing.T) {
	const provider = "apiVersion: notification.toolkit.fluxcd.io/v1beta3\nkind: Provider\nmetadata: {name: %s, namespace: flux-system}\nspec: {type: %q}\n"
	files := map[string]string{
		"prod/flux-system/gotk-sync.yaml": fluxSource("fleet", "https://git.test/fleet") + fluxApp("fleet", "./prod", from("fleet")),
		"prod/crd.yaml":                   "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: alerts.notification.toolkit.fluxcd.io}\n",
		"prod/alias.yaml":                 fluxSource("alias", "https://git.test/fleet") + fluxApp("alias", "./plain", from("alias")),
		"prod/tenant.yaml":                fluxSource("tenant", "https://git.test/tenant") + fluxApp("tenant", "./plain", from("tenant")),
		"prod/broken.yaml":                fluxApp("broken", "./absent", from("fleet")),
		"prod/apps.yaml": fluxApp("apps", "./apps", from("fleet")+"\n  postBuild: {substituteFrom: [{kind: Secret, name: open}, {kind: Secret, name: sealed}]}") +
			fluxApp("secrets", "./secrets", from("fleet")+"\n  decryption: {provider: sops}"),
		"secrets/open.yaml":   "apiVersion: v1\nkind: Secret\nmetadata: {name: open, namespace: flux-system}\nstringData: {chat: hunter2hunter2}\n",
		"secrets/sealed.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: sealed, namespace: flux-system}\nstringData:\n  forge: ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]\nsops:\n  mac: ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]\n  version: 3.9.0\n",
		"apps/chat.yaml":      fmt.Sprintf(provider, "chat", "${chat}"),
		"apps/forge.yaml":     fmt.Sprintf(provider, "forge", "${forge}"),
		"plain/map.yaml":      "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: map, namespace: default}\n",
	}
	output := checkFiles(t, files, ".", "-o json")
	var report struct{ Items []local.Survey }
	if text, failed := strings.CutSuffix(output, "[exit 1]\n"); !failed || json.Unmarshal([]byte(text), &report) != nil || strings.Contains(text, "hunter2") {
		t.Fatalf("want JSON with no secret, and exit 1:\n%s", output)
	}
	for _, want := range []local.Finding{
		{Verdict: local.Runs, File: "prod/flux-system/gotk-sync.yaml", Object: "Kustomization/flux-system/fleet"},
		{Verdict: local.Runs, File: "plain/map.yaml", Object: "ConfigMap/default/map"},
		{Verdict: local.Skipped, File: "prod/crd.yaml", Message: "Flux's CRDs"},
		{Verdict: local.Held, File: "apps/chat.yaml", Message: "lacks spec.type: ***"},
		{Verdict: local.Failed, File: "prod/broken.yaml", Message: "absent"},
		{Verdict: local.Unchecked, File: "prod/tenant.yaml", Message: "--source tenant=DIR"},
		{Verdict: local.Unchecked, File: "prod/apps.yaml", Message: "Secret sealed"},
		{Verdict: local.Noted, File: "prod/apps.yaml", Message: "--sops-secret"},
	} {
		if !slices.ContainsFunc(report.Items[0].Findings, func(got local.Finding) bool {
			return got.Verdict == want.Verdict && got.File == want.File && strings.Contains(got.Object, want.Object) && strings.Contains(got.Message, want.Message)
		}) {
			t.Errorf("no %+v in:\n%s", want, output)
		}
	}
	wantText(t, checkFiles(t, files, "prod", ""), "apps/chat.yaml\n  Held       Provider/flux-system/chat: ")
}

func TestFluxCheckNeedsNoBootstrapFiles(t *testing.T) {
	files := map[string]string{
		"prod/apps.yaml": fluxApp("apps", "./apps", from("made-by-hand")),
		"apps/map.yaml":  "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: map, namespace: default}\n",
	}
	if got, want := checkFiles(t, files, "prod", ""), "✔ prod: 2 run as they are\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	wantText(t, checkFiles(t, files, "prod/apps.yaml", ""), "is a file")
	wantText(t, checkFiles(t, files, "staging", ""), "no such file")
	wantText(t, checkFiles(t, files, "prod", "--source typo=."), "names no source")
	wantText(t, checkFiles(t, map[string]string{"docs/README.md": "Read me."}, "docs", ""), "has no manifests")
}

func TestFluxCheckNamesTheRepositoryFileBehindAGeneratedArtifact(t *testing.T) {
	files := map[string]string{
		"prod/apps.yaml": fluxApp("apps", "./staged", "sourceRef: {kind: ExternalArtifact, name: apps}"),
		"prod/split.yaml": `{apiVersion: source.extensions.fluxcd.io/v1beta1, kind: ArtifactGenerator, metadata: {name: split, namespace: flux-system}, spec: {
  sources: [{alias: repo, kind: GitRepository, name: flux-system}], artifacts: [{name: apps, copy: [{from: "@repo/apps/prod/**", to: "@artifact/staged/"}]}]}}`,
		"apps/prod/set.yaml": "{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, metadata: {name: set, namespace: flux-system}}",
	}
	wantText(t, checkFiles(t, files, "prod", ""), "apps/prod/set.yaml\n  Held       ResourceSet/flux-system/set: ")
}

func TestFluxCheckShowsTheLimitsOnTenants(t *testing.T) {
	files := map[string]string{
		"prod/flux-system/gotk-sync.yaml": fluxSource("fleet", "https://git.test/fleet") + fluxApp("fleet", "./prod", from("fleet")),
		"prod/children.yaml": fluxApp("flux", "./flux", from("fleet")) +
			fluxApp("borrower", "./flux", "sourceRef: {kind: GitRepository, name: other, namespace: team}"),
		"flux/instance.yaml": "{apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {name: flux, namespace: flux-system}, " +
			"spec: {cluster: {multitenant: true}}}",
		"flux/policy.yaml": "{apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, metadata: {name: t}, " +
			"spec: {targets: [{rego: 'input.review.kind.group == \"helm.toolkit.fluxcd.io\"'}]}}",
	}
	output := checkFiles(t, files, "prod", "")
	for _, want := range []string{
		"Limits on tenants: kustomize-controller --default-service-account=default --no-cross-namespace-refs; helm-controller",
		"Failed     Kustomization/flux-system/borrower: GitRepository/team/other is in another namespace",
		"Held       ConstraintTemplate/t: it would not hold for Fairlead", "exit 1",
	} {
		if !strings.Contains(output, want) {
			t.Errorf("want %q in:\n%s", want, output)
		}
	}
}
