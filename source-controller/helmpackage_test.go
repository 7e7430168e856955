package main

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
	"fairlead.dev/internal/testing/testregistry"
)

const fromGit = "GitRepository/app"

// chartsInGit is a repository with its GitRepository.
type chartsInGit struct {
	tenant
	origin *origin
	source *source
}

func newChartsInGit(n tenant, contents ...files) chartsInGit {
	n.t.Helper()
	repository := newHost(n.t).create("app.git")
	repository.commit(mergedFiles(contents...))
	return chartsInGit{tenant: n, origin: repository, source: n.declare("app", spec{URL: repository.url})}
}

func mergedFiles(contents ...files) files {
	merged := files{}
	for _, content := range contents {
		maps.Copy(merged, content)
	}
	return merged
}

// commit waits until each of the charts is right for the commit.
func (g chartsInGit) commit(changes files, charts ...*helmChart) {
	g.t.Helper()
	hash := g.origin.commit(changes)
	g.source.reconcile()
	for _, chart := range charts {
		chart.await("the commit", func() bool {
			return chart.isReady() && strings.HasSuffix(chart.latest.Status.ObservedSourceArtifactRevision, hash)
		})
	}
}

func (h helmCommand) render(chart *helmChart) string {
	h.t.Helper()
	return h.run("template", filepath.Join(h.folder(files{"chart.tgz": string(chart.content())}), "chart.tgz"))
}

func TestAChartFromGitRendersAsItsFolderDoesAfterDependencyBuild(t *testing.T) {
	t.Parallel()
	registry, public, private, tenant := startChartRegistry(t, testregistry.Options{}), newChartSite(t), newChartSite(t), newTenant(t)
	helm := public.helm
	public.publish("cache", "1.0.0")
	public.publish("cache", "2.0.0")
	private.publish("licensed", "1.0.0")
	private.requirePassword("", "password")
	helm.push(registry, "queue", "1.0.0")
	content := mergedFiles(
		chartFiles("charts/web/", "web", "0.1.0", fmt.Sprintf(`dependencies:
- {name: cache, version: 1.x, repository: %[1]q, alias: old}
- {name: cache, version: 2.x, repository: %[1]q, alias: new}
- {name: licensed, version: "*", repository: "%[2]s/"}
- {name: queue, version: ^1.0.0, repository: "oci://%[3]s/charts"}
- {name: library, version: 0.x, repository: "file://../library"}
- {name: inner, version: 3.0.0}
`, public.URL, private.URL, registry.Host)),
		chartFiles("charts/library/", "library", "0.2.0", ""), chartFiles("charts/web/charts/inner/", "inner", "3.0.0", ""),
		files{
			"charts/web/.helmignore": "*.draft\nprivate/\n", "charts/web/files/kept": "1", "charts/web/files/a.draft": "2", "charts/web/files/private/key": "3",
			"charts/web/templates/.swap": "{{ broken", "charts/library/.helmignore": "own", "charts/library/files/own": "4", "charts/library/files/b.draft": "5",
		})
	folder := filepath.Join(helm.folder(content), "charts", "web")
	helm.run("repo", "add", "public", public.URL)
	helm.run("repo", "add", "private", private.URL, "--username=me", "--password=password")
	helm.run("dependency", "update", folder, "--plain-http")
	lock, err := os.ReadFile(filepath.Join(folder, "Chart.lock"))
	check(t, err)
	content["charts/web/Chart.lock"] = string(lock)
	public.publish("cache", "1.1.0")
	helm.push(registry, "queue", "1.1.0")
	folder = filepath.Join(helm.folder(content), "charts", "web")
	helm.run("dependency", "build", folder, "--plain-http")
	want := helm.run("template", folder)

	git := newChartsInGit(tenant, content)
	tenant.helmRepository("registry", chartRegistrySpec(registry))
	withPassword := func(n chartsInGit) {
		n.helmRepository("private", helmRepositorySpec{URL: private.URL, SecretRef: n.secret("login", files{"username": "me", "password": "password"})}).ready()
	}
	withPassword(chartsInGit{tenant: newTenant(t)})
	chart := tenant.helmChart(fromGit, chartSelection{Chart: "./charts/web"}).fails("DependencyBuildFailed", "a HelmRepository with that URL in this namespace")
	withPassword(git)
	if diff := cmp.Diff(want, helm.render(chart.readyAt("0.1.0"))); diff != "" || strings.Count(want, "kind: ConfigMap") != 7 {
		t.Errorf("(-helm +ours):\n%s\nhelm renders:\n%s", diff, want)
	}

	helm.run("package", folder, "--destination", folder)
	packed, err := os.ReadFile(filepath.Join(folder, "web-0.1.0.tgz"))
	check(t, err)
	downloads := public.count("")
	git.commit(files{"web.tgz": string(packed)}, chart)
	if diff := cmp.Diff(want, helm.render(tenant.helmChart(fromGit, chartSelection{Chart: "web.tgz"}).readyAt("0.1.0"))); diff != "" {
		t.Errorf("from an archive (-helm +ours):\n%s", diff)
	}
	if more := public.count("") - downloads; more != 0 {
		t.Errorf("vendored dependencies and an unrelated commit cost %d requests", more)
	}
}

func TestTheDigestOfAChartFromGitFollowsItsContent(t *testing.T) {
	t.Parallel()
	site := newChartSite(t)
	site.publish("cache", "1.0.0")
	dependencies := fmt.Sprintf("dependencies:\n- {name: cache, version: 1.x, repository: %q}\n- {name: library, repository: \"file://../library\"}", site.URL)
	const encrypted = "\ufeffpassword: ENC[AES256_GCM,data:abc]\r\n\t{not yaml"
	git := newChartsInGit(newTenant(t), chartFiles("web/", "web", "1.0.0", dependencies), chartFiles("library/", "library", "1.0.0", ""),
		files{"web/.helmignore": "notes", "env/prod.yaml": encrypted, "web/values.yaml": encrypted})
	wanted := chartSelection{Chart: "web", ValuesFiles: []string{"web/values.yaml", "env/later.yaml", "./env//prod.yaml"}, IgnoreMissingValuesFiles: true}
	chart, twin := git.helmChart(fromGit, wanted).readyAt("1.0.0"), git.helmChart(fromGit, wanted).readyAt("1.0.0")
	wanted.ReconcileStrategy = sourcev1.ReconcileStrategyChartVersion
	byVersion := git.helmChart(fromGit, wanted).readyAt("1.0.0")
	first := chart.content()
	twin.serves(first)
	packaged, err := download(chart.artifact())
	check(t, err)
	for _, name := range []string{"values.yaml", ".fairlead/values/web/values.yaml", ".fairlead/values/env/prod.yaml"} {
		if packaged["web/"+name] != encrypted {
			t.Errorf("%s is %q", name, packaged["web/"+name])
		}
	}

	site.publish("cache", "1.1.0")
	for _, test := range []struct {
		why     string
		changes files
		differs bool
	}{
		{"a file elsewhere is no change, even though a dependency has a newer version", files{"README.md": "1"}, false},
		{"an ignored file is no change", files{"web/notes": "1"}, false},
		{"a template counts without a new version", files{"web/templates/more.yaml": ""}, true},
		{"a file:// dependency counts", files{"library/values.yaml": "from: elsewhere"}, true},
		{"a values file counts", files{"env/prod.yaml": "a: 1"}, true},
		{"so does one that appears", files{"env/later.yaml": "a: 2"}, true},
	} {
		before := chart.artifact().Digest
		git.commit(test.changes, chart, byVersion)
		if differs := chart.artifact().Digest != before; differs != test.differs || chart.artifact().Revision != "1.0.0" {
			t.Errorf("%s, but the artifact is %+v", test.why, chart.artifact())
		}
		byVersion.serves(first)
	}
	if found := chart.latest.Status.ObservedValuesFiles; !slices.Equal(found, []string{"web/values.yaml", "env/later.yaml", "env/prod.yaml"}) {
		t.Errorf("the values files found are %q", found)
	}
	if versions := chart.reconcile().artifact().Metadata["fairlead.dev/versions"]; versions != "1.1.0" {
		t.Errorf("on request, the range was resolved to %s", versions)
	}

	byVersion.edit(func(c *sourcev1.HelmChart) { c.Spec.IgnoreMissingValuesFiles = false }).ready().serves(chart.content())
	git.commit(files{"web/Chart.yaml": chartFiles("", "web", "1.0.1", dependencies)["Chart.yaml"]}, chart, byVersion)
	byVersion.readyAt("1.0.1").serves(chart.content())
}

func TestABadChartInGitIsExplainedWithoutQuotingIt(t *testing.T) {
	t.Parallel()
	site := newChartSite(t)
	dependent := func(name, dependency string) files {
		return chartFiles(name+"/", name, "1.0.0", "dependencies: ["+dependency+"]")
	}
	git := newChartsInGit(newTenant(t), chartFiles("web/", "web", "1.0.0", ""),
		dependent("escape", `{name: web, repository: "file://../../web"}`), dependent("absolute", `{name: web, repository: "file:///web"}`),
		dependent("loop", `{name: loop, repository: "file://."}`), dependent("old", `{name: web, version: 2.x, repository: "file://../web"}`),
		dependent("unvendored", `{name: web}`), dependent("alias", `{name: web, repository: "@stable"}`),
		dependent("stale", `{name: web, version: 2.x, repository: "`+site.URL+`"}`),
		files{
			"stale/Chart.lock":  `dependencies: [{name: web, version: 1.0.0, repository: "` + site.URL + `"}]`,
			"broken/Chart.yaml": "name: a\nversion: top-secret: top-secret", "typed/Chart.yaml": "top-secret", "versioned/Chart.yaml": "name: a\nversion: top-secret",
		})
	chart := git.helmChart(fromGit, chartSelection{Chart: "web"}).readyAt("1.0.0")
	good := chart.content()
	for _, test := range []struct {
		why           string
		wanted        chartSelection
		reason, cause string
	}{
		{"a missing path is named", chartSelection{Chart: "wbe"}, "InvalidChartReference", "wbe does not exist in the source"},
		{"a folder needs a Chart.yaml", chartSelection{Chart: "web/templates"}, "InvalidChartReference", "it has no Chart.yaml"},
		{"a file must be an archive", chartSelection{Chart: "typed/Chart.yaml"}, "InvalidChartReference", "not a chart archive"},
		{"a path stays in the source", chartSelection{Chart: "../web"}, "InvalidChartReference", "outside the source"},
		{"bad YAML is located", chartSelection{Chart: "broken"}, "InvalidChartReference", "broken/Chart.yaml is not valid YAML at line 2"},
		{"a parser would quote a wrong type", chartSelection{Chart: "typed"}, "InvalidChartReference", "wrong type"},
		{"a version must be one", chartSelection{Chart: "versioned"}, "InvalidChartReference", "not a semantic version"},
		{"values files are relative to the root", chartSelection{Chart: "web", ValuesFiles: []string{"values.yaml"}}, "ValuesFilesFailed", "values.yaml does not exist in the source"},
		{"a folder is no values file", chartSelection{Chart: "web", ValuesFiles: []string{"web"}}, "ChartPackageFailed", "web is a folder"},
		{"file:// stays in the source", chartSelection{Chart: "escape"}, "ChartPackageFailed", "outside the source"},
		{"also when it is absolute", chartSelection{Chart: "absolute"}, "ChartPackageFailed", "outside the source"},
		{"a cycle is named", chartSelection{Chart: "loop"}, "ChartPackageFailed", "loop -> loop"},
		{"a local dependency must match its range", chartSelection{Chart: "old"}, "ChartPackageFailed", `does not match "2.x"`},
		{"a dependency without a repository must be vendored", chartSelection{Chart: "unvendored"}, "ChartPackageFailed", "names no repository"},
		{"an alias means nothing here", chartSelection{Chart: "alias"}, "ChartPackageFailed", "write the URL"},
		{"a stale lock is not passed over", chartSelection{Chart: "stale"}, "ChartPackageFailed", "helm dependency update"},
		{"git has no cosign signatures", chartSelection{Chart: "web", Verification: &sourcev1.OCIVerification{SecretRef: *git.secret("keys", nil)}}, "VerificationFailed", "type oci"},
	} {
		t.Log(test.why)
		chart.edit(func(c *sourcev1.HelmChart) { c.Spec.ChartSelection = test.wanted }).fails(test.reason, test.cause).serves(good).hides("top-secret")
	}
	chart.edit(func(c *sourcev1.HelmChart) { c.Spec.ChartSelection = chartSelection{Chart: "web"} }).ready().serves(good)
}

func TestChartsAndIndexesComeBackAfterTheStoreIsWiped(t *testing.T) {
	registry, site, still, tenant := startChartRegistry(t, testregistry.Options{}), newChartSite(t), newChartSite(t), newTenant(t)
	site.publish("web", "1.0.0")
	still.publish("web", "1.0.0")
	site.helm.push(registry, "web", "1.0.0")
	git := newChartsInGit(tenant, chartFiles("app/", "app", "1.0.0", fmt.Sprintf("dependencies: [{name: web, version: 1.x, repository: %q}]", site.URL)))
	repository := tenant.helmRepository("charts", helmRepositorySpec{URL: site.URL})
	frozen := tenant.helmRepository("frozen", helmRepositorySpec{URL: still.URL}).ready().suspend()
	tenant.helmRepository("registry", chartRegistrySpec(registry))
	var pinned, suspended []*helmChart
	for from, name := range map[string]string{fromCharts: "web", "HelmRepository/registry": "web", fromGit: "app"} {
		start := func() *helmChart {
			return tenant.helmChart(from, chartSelection{Chart: name, Version: "1.0.0"}).readyAt("1.0.0")
		}
		failing := start().edit(func(c *sourcev1.HelmChart) { c.Spec.ValuesFiles = []string{"nope"} }).fails("ValuesFilesFailed", "nope")
		pinned = append(pinned, start(), failing)
		suspended = append(suspended, start().suspend().edit(func(c *sourcev1.HelmChart) { c.Spec.Version = "*" }))
	}

	restartController(t, func() {
		check(t, os.RemoveAll(storagePath))
		site.publish("web", "1.1.0")
		site.helm.push(registry, "web", "1.1.0")
		git.origin.commit(files{"README.md": "1"})
	})
	for _, chart := range pinned {
		before := chart.artifact().Digest
		if chart.content(); chart.artifact().Digest != before {
			t.Errorf("the chart from %s came back as another", chart.latest.Spec.SourceRef)
		}
	}
	repository.serves(site.index())
	// A suspended object's URL keeps the old port.
	server := strings.TrimSuffix(repository.artifact().URL, repository.artifact().Path)
	paths := []string{frozen.artifact().Path}
	for _, chart := range suspended {
		paths = append(paths, chart.artifact().Path)
	}
	for _, name := range paths {
		testenv.Eventually(t, func() error {
			if status, _, err := get(server + name); status != http.StatusOK {
				return fmt.Errorf("%s gives %d, %w", name, status, err)
			}
			return nil
		})
	}
}
