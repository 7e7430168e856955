package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

const (
	widgetsCRD = "CustomResourceDefinition/widgets.@NS@.test"
	breakable  = `{{ if or .Values.broken (eq .Chart.Name "broken") }}{{ fail "out of order" }}{{ end }}`
)

func TestNothingIsUninstalledForAReleaseThatCannotBeInstalled(t *testing.T) {
	const broken = "values: {broken: true}\n"
	for name, c := range map[string]struct {
		spec, cause string
		change      files
	}{
		"releaseName":      {spec: broken + "releaseName: other", cause: "out of order"},
		"targetNamespace":  {spec: broken + "targetNamespace: @NS@-new\nreleaseName: app\ninstall: {createNamespace: true}", cause: "out of order"},
		"storageNamespace": {spec: broken + "storageNamespace: default\nreleaseName: @NS@", cause: "out of order"},
		"another chart":    {change: files{"chart/Chart.yaml": "apiVersion: v2\nname: broken\nversion: 1.0.0\n"}, cause: "out of order"},
		"an unknown kind":  {spec: "releaseName: other\nvalues: {more: [{apiVersion: no.test/v1, kind: Odd, metadata: {name: a}}]}", cause: "Odd"},
		"no target":        {spec: "targetNamespace: @NS@-new", cause: "not found"},
		"no storage":       {spec: "storageNamespace: @NS@-new", cause: "not found"},
		"a needed object goes": {spec: "releaseName: other", cause: "no config", change: files{"chart/templates/needs.yaml": `
{{ if and (eq .Release.Name "other") (not (lookup "v1" "ConfigMap" .Release.Namespace "config")) }}{{ fail "no config" }}{{ end }}`}},
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t, app(files{"chart/templates/fail.yaml": breakable}))
			p.release("")
			uid := p.Field("ConfigMap/config", "metadata.uid")
			if c.spec != "" {
				p.declare("app", c.spec)
				p.await("app", outOfSync("AwaitingApproval"))
			}
			if c.change != nil {
				p.commit(c.change)
				p.AwaitField("HelmChart/@NS@-app", "status.observedSourceArtifactRevision", p.revision)
			}
			p.approve(p.await("app", outOfSync("AwaitingApproval")).Status.Plan.ID)
			p.await("app", failing("InstallFailed", c.cause))
			p.WantField("ConfigMap/config", "metadata.uid", uid)
			p.WantAbsent("Namespace/@NS@-new")
			p.wantHistory("deployed")
		})
	}
}

func TestARenamedReleaseMayHaveTheSameObjects(t *testing.T) {
	p := parallelProject(t, app(nil))
	const settings = "pruneGuard: Disabled\ninstall: {disableTakeOwnership: true}\n"
	p.release(settings)
	p.release(settings + "releaseName: other")
	p.Live("Secret/sh.helm.release.v1.other.v1")
	p.WantAbsent("Secret/sh.helm.release.v1.app.v1")
}

func TestNothingIsUninstalledForAReleaseThatIsAnothers(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/config.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}}"}))
	p.release("")
	p.declare("other", "")
	p.await("other", ready)
	p.declare("app", "{releaseName: other, pruneGuard: Disabled}")
	p.await("app", failing("OwnershipConflict"))
	p.Live("ConfigMap/app")
}

func TestARevisionThatDoesNotGoAheadWritesNoCRDAndNoNamespace(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/fail.yaml": breakable, "chart/crds/widgets.yaml": crd("widgets", "Widget", "first")}))
	const settings = `targetNamespace: @NS@-new
install: {createNamespace: true, disableWait: true}
upgrade: {crds: CreateReplace, disableWait: true}
`
	for values, cause := range map[string]string{
		"{broken: true}": "out of order",
		"{more: [{apiVersion: no.test/v1, kind: Odd, metadata: {name: a}}]}": "Odd",
	} {
		p.declare("app", settings+"values: "+values)
		p.await("app", failing("InstallFailed", cause))
		p.WantAbsent(widgetsCRD)
		p.WantAbsent("Namespace/@NS@-new")
	}

	p.release(settings + "values: {claim: true}")
	p.commit(files{"chart/crds/widgets.yaml": crd("widgets", "Widget", "second"), "chart/templates/claim.yaml": ""})
	id := p.await("app", outOfSync("AwaitingApproval", "data could be lost")).Status.Plan.ID
	p.WantField(widgetsCRD, "metadata.annotations.note", "first")
	p.approve(id)
	p.await("app", p.current)
	p.WantField(widgetsCRD, "metadata.annotations.note", "second")
}

// storedRevision returns Helm's record without its times, and with @NS@ for the namespace.
func (p *project) storedRevision(version int) (record map[string]any) {
	p.t.Helper()
	text := p.Field(fmt.Sprint("Secret/sh.helm.release.v1.app.v", version), "data.release")
	for range 2 {
		decoded, err := base64.StdEncoding.DecodeString(text)
		check(p.t, err)
		text = string(decoded)
	}
	unzipped, err := gzip.NewReader(strings.NewReader(text))
	check(p.t, err)
	var plain bytes.Buffer
	_, err = plain.ReadFrom(unzipped)
	check(p.t, err)
	decoder := json.NewDecoder(strings.NewReader(strings.ReplaceAll(plain.String(), p.Namespace, "@NS@")))
	decoder.UseNumber()
	check(p.t, decoder.Decode(&record))
	var clean func(value any)
	clean = func(value any) {
		list, _ := value.([]any)
		for _, item := range list {
			clean(item)
		}
		entries, _ := value.(map[string]any)
		if data, isFile := entries["data"].(string); isFile {
			content, err := base64.StdEncoding.DecodeString(data)
			check(p.t, err)
			entries["data"] = strings.ReplaceAll(string(content), p.Namespace, "@NS@")
		}
		for key, inner := range entries {
			if strings.HasSuffix(key, "modtime") || strings.HasSuffix(key, "_deployed") || strings.HasSuffix(key, "ed_at") {
				delete(entries, key)
			}
			clean(inner)
		}
	}
	clean(record)
	return record
}

func TestTheStoredReleaseEqualsThatOfTheHelmCommand(t *testing.T) {
	chart := app(files{
		"chart/Chart.yaml": `{apiVersion: v2, name: app, version: 1.0.0, dependencies: [
  {name: sub, version: 1.0.0, alias: first, import-values: [shared]}, {name: sub, version: 1.0.0, alias: second, condition: second.enabled}]}`,
		"chart/values.yaml":                   "{value: default, second: {enabled: false}, none: [], large: 10000000}",
		"chart/values.schema.json":            `{"properties": {"value": {"type": "string"}}}`,
		"chart/charts/sub/Chart.yaml":         "{apiVersion: v2, name: sub, version: 1.0.0}",
		"chart/charts/sub/values.yaml":        "exports: {shared: {imported: yes}}",
		"chart/charts/sub/templates/sub.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Chart.Name }}}}",
		"chart/crds/widgets.yaml":             strings.Replace(crd("widgets", "Widget", "first"), "Namespaced", "Cluster", 1),
		"chart/templates/widget.yaml":         "{apiVersion: @NS@.test/v1, kind: Widget, metadata: {name: w}}",
		"chart/templates/hook.yaml":           "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}}}",
		"chart/templates/NOTES.txt": `{{ .Release.Revision }} {{ .Release.IsInstall }} {{ toJson .Values }} {{ .Values.large }} {{ .Values.count }}
{{ range list "v1" "v1/Widget" "v1/Gadget" "v2" }}{{ $.Capabilities.APIVersions.Has (print "@NS@.test/" .) }} {{ end }}
{{ len (lookup "@NS@.test/v1" "Widget" "" "").items }} {{ empty (lookup "@NS@.test/v1" "Widget" "" "w") }}
{{ (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "widgets.@NS@.test").spec.scope }}
{{ with lookup "@NS@.test/v1" "Widget" "" "w" }}{{ kindOf .metadata.generation }}{{ end }}`,
	})
	ours, theirs := parallelProject(t, chart), newProject(t, chart)
	ours.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: values, namespace: @NS@}, data: {count: '9007199254740993'}}")
	ours.release("{values: {value: one}, valuesFrom: [{kind: ConfigMap, name: values, valuesKey: count, targetPath: count}]}")
	// The helm command writes the CRD first too, but may ask for the capabilities before discovery lists it.
	theirs.Apply(chart["chart/crds/widgets.yaml"])
	testenv.Eventually(t, func() error {
		if !strings.Contains(theirs.Kubectl("api-versions"), theirs.Namespace+".test/v1") {
			return errors.New("the CRD is not served")
		}
		return nil
	})
	theirs.run("helm", "install", "app", "./chart", "--set=value=one,count=9007199254740993")
	compare := func(version int) {
		t.Helper()
		got, want := ours.storedRevision(version), theirs.storedRevision(version)
		for key := range want {
			if !reflect.DeepEqual(got[key], want[key]) {
				t.Errorf("%s of revision %d:\n got %v\nwant %v", key, version, got[key], want[key])
			}
		}
	}
	compare(1)
	if entries := fmt.Sprint(ours.await("app", ready).Status.Inventory); strings.Contains(entries, ours.Namespace+"_w_") {
		t.Errorf("an object of a cluster-scoped kind is on record with a namespace: %s", entries)
	}

	ours.release("{values: {extra: two}, upgrade: {preserveValues: true}}")
	theirs.run("helm", "upgrade", "app", "./chart", "--reuse-values", "--set=extra=two")
	compare(2)
}

func TestAValuesSchemaOpensNoFileAndNoPrivateAddress(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "schema.json")
	check(t, os.WriteFile(file, []byte("{}"), 0o600))
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	for address, cause := range map[string]string{"file://" + file: "only to http", server.URL: "not a public address"} {
		for _, folder := range []string{"chart", "chart/charts/sub"} {
			p := newProject(t, app(files{
				"chart/charts/sub/Chart.yaml":  "{apiVersion: v2, name: sub, version: 1.0.0}",
				folder + "/values.schema.json": fmt.Sprintf(`{"$ref": %q}`, address),
			}))
			p.declare("app", "")
			p.await("app", failing("InstallFailed", address, cause))
			p.release("install: {disableSchemaValidation: true}")
		}
	}
	if requests.Load() > 0 {
		t.Errorf("the server got %d requests", requests.Load())
	}
}

func TestAChartThatRunsAwayIsRefusedAndOthersGoOn(t *testing.T) {
	// Only one limit is lowered at a time: on a busy machine, filling the memory can take longer than the time allowed.
	lower := func(t *testing.T, limit string) {
		process.Kill()
		check(t, startController(limit+"="+map[string]string{"--max-build-time": "1s", "--max-build-memory": "200Mi", "--max-document-values": "200000"}[limit]))
	}
	t.Cleanup(func() { restartController(t, func() {}) })
	const spin = "{{ range until 30000 }}{{ range until 30000 }}{{ end }}{{ end }}"
	aliases := "{apiVersion: v1, kind: ConfigMap, metadata: {name: wide}, a: &a " + strings.Repeat("x", 1<<20) + ", b: [" + strings.Repeat("*a,", 1000) + "]}"
	for name, c := range map[string]struct {
		change files
		limit  string
	}{
		"a loop":  {files{"chart/templates/loop.yaml": spin}, "--max-build-time"},
		"a list":  {files{"chart/templates/NOTES.txt": `{{ tpl "{{ range until 900000000 }}{{ end }}" . }}`}, "--max-build-memory"},
		"aliases": {files{"chart/crds/wide.yaml": aliases}, "--max-build-memory"},
		"values":  {files{"chart/templates/wide.yaml": `{kind: A, a: [{{ repeat 200001 "1," }}]}`}, "--max-document-values"},
	} {
		t.Run(name, func(t *testing.T) {
			lower(t, c.limit)
			p := newProject(t, app(c.change))
			p.declare("app", "")
			p.await("app", failing("InstallFailed", p.Namespace+"/app", c.limit))
			p.WantAbsent("ConfigMap/config")
			p.Delete("HelmRelease/app")
		})
	}

	t.Run("an adoption", func(t *testing.T) {
		lower(t, "--max-build-time")
		// Only the comparison renders this chart as an upgrade.
		p := newProject(t, app(files{"chart/templates/loop.yaml": "{{ if .Release.IsUpgrade }}" + spin + "{{ end }}"}))
		p.run("helm", "install", "app", "./chart")
		p.declare("app", "commonMetadata: {labels: {team: a}}")
		p.await("app", failing("AdoptFailed", "--max-build-time"))

		newProject(t, app(nil)).release("")
		p.Delete("HelmRelease/app")
	})
}
