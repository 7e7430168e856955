package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// valueKey is the annotation that tells one version of an object from the next.
const valueKey = "example.com/value"

// manifest gives each kind a body that changes with the value. Further annotations are given as "key: value".
func manifest(kind, name string, value any, annotations ...string) string {
	head := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  annotations: {%s}\n", resourceOf(kind).GroupVersion(), kind, name,
		strings.Join(append(annotations, fmt.Sprintf(`%s: "%v"`, valueKey, value)), ", "))
	switch kind {
	case "Secret":
		return head + fmt.Sprintf("stringData: {value: \"secret %v\"}\n", value)
	case "Service":
		return head + "spec: {clusterIP: None, ports: [{port: 80}]}\n"
	case "Job":
		return head + "spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: example.com/migrate}]}}}\n"
	case "Deployment":
		return head + workload(fmt.Sprintf("example.com/app:%v", value))
	}
	return head + fmt.Sprintf("data: {value: \"%v\"}\n", value)
}

func workload(image string) string {
	return `spec:
  selector: {matchLabels: {app: any}}
  template:
    metadata: {labels: {app: any}}
    spec:
      containers:
      - name: app
        image: ` + image + "\n"
}

// The API server refuses this label.
const rejectedManifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: rejected, labels: {not: 'a label'}}\n"

// kustomization has an interval that no seed lasts for.
func (m *model) kustomization(namespace, name, sourceKind, path, more string) string {
	return fmt.Sprintf(`apiVersion: kustomize.fairlead.dev/v1
kind: Kustomization
metadata: {name: %s}
spec:
  sourceRef: {kind: %s, name: main}
  path: %s
  targetNamespace: %s
  interval: 1h
  prune: true
  pruneGuard: %s
%s`, name, sourceKind, path, namespace, m.guard, more)
}

// modelFolders are all that files writes. The folder pinned belongs to the image automation.
var modelFolders = []string{"cluster", "apps", "misplaced", "chart", "production"}

func (m *model) files(namespace string) map[string]string {
	files := chartFiles(m.chart)
	files["cluster/pinned.yaml"] = m.kustomization(namespace, "pinned", "GitRepository", "./pinned", "  wait: true\n")
	files["cluster/bundle.yaml"] = m.kustomization(namespace, "bundle", "OCIRepository", "./", "")
	if m.brokenRoot {
		files["cluster/pinned.yaml"] += "  a: [b\n"
	}
	for name, a := range m.apps {
		more := fmt.Sprintf("  wait: %t\n", a.waits)
		if a.depends {
			more += "  dependsOn: [{name: pinned}]\n"
		}
		files["cluster/"+name+".yaml"] = m.kustomization(namespace, name, "GitRepository", "./apps/"+a.folder, more)
		folder := "apps/" + a.folder + "/"
		if a.broken == misplaced {
			folder = "misplaced/" + a.folder + "/"
		}
		for file, text := range m.appFiles(name) {
			files[folder+file] = text
		}
	}
	for name, r := range m.releases {
		items := map[string]any{}
		for objectName, o := range m.objects {
			if o.owner == name {
				items[objectName] = map[string]any{"kind": o.kind, "value": o.value}
			}
		}
		values, _ := json.Marshal(map[string]any{"items": items, "broken": r.broken})
		files["cluster/"+name+".yaml"] = fmt.Sprintf(`apiVersion: helm.fairlead.dev/v1
kind: HelmRelease
metadata: {name: %s}
spec:
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: main}}}
  interval: 1h
  pruneGuard: %s
  values: %s
`, name, m.guard, values)
	}
	for _, p := range m.production {
		files["cluster/"+p.name+".yaml"] = p.declaration(m, namespace)
		if p.kind == "Kustomization" {
			for file, text := range p.folder(m.passwords) {
				files["production/"+file] = text
			}
		}
	}
	return files
}

func (m *model) appFiles(name string) map[string]string {
	a := m.apps[name]
	files := map[string]string{a.folder + ".yaml": manifest("ConfigMap", a.folder, 0)}
	for objectName, o := range m.objects {
		if o.owner == name {
			files[objectName+".yaml"] = manifest(o.kind, objectName, o.value)
		}
	}
	switch a.broken {
	case unparsable:
		files[slices.Max(slices.Collect(maps.Keys(files)))] += "a: [b\n"
	case rejected:
		files["rejected.yaml"] = rejectedManifest
	}
	if a.listed {
		files["kustomization.yaml"] = "resources: [" + strings.Join(slices.Sorted(maps.Keys(files)), ", ") + "]\n"
	}
	return files
}

func chartFiles(version int) map[string]string {
	items := "{{ range $name, $item := .Values.items }}\n---\n"
	for _, kind := range objectKinds {
		items += fmt.Sprintf("{{ if eq $item.kind %q }}\n%s{{ end }}\n", kind, manifest(kind, "{{ $name }}", "{{ $item.value }}"))
	}
	return map[string]string{
		"chart/Chart.yaml":              fmt.Sprintf("{apiVersion: v2, name: items, version: 1.0.%d}\n", version),
		"chart/templates/workload.yaml": manifest("Deployment", "{{ .Release.Name }}", "{{ .Chart.Version }}"),
		"chart/templates/items.yaml":    items + "{{ end }}\n",
		"chart/templates/broken.yaml": `{{ if eq .Values.broken "unparsable" }}a: [b{{ else if eq .Values.broken "rejected" }}` + "\n" +
			rejectedManifest + "{{ end }}\n",
		"chart/templates/hook.yaml": manifest("Job", "{{ .Release.Name }}", 0,
			"helm.sh/hook: 'pre-upgrade,post-install'", "helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'"),
	}
}

func pinnedManifest(namespace, image string) string {
	return "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: pinned}\n" + workload(image+` # {"$imagepolicy": "`+namespace+`:main"}`)
}

// sourceManifests poll often, and give up on a server that hangs within seconds.
func (p *publisher) sourceManifests() []string {
	// A poll of the registry costs the most.
	const timing, registryTiming = "interval: 1s, timeout: 3s", "interval: 3s, timeout: 3s"
	gitURL, images := p.gitURL+"/"+p.name+".git", p.images()
	declare := func(kind, spec string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: main}, spec: {%s}}", resourceOf(kind).GroupVersion(), kind, spec)
	}
	return []string{
		declare("GitRepository", fmt.Sprintf("url: %q, %s", gitURL, timing)),
		declare("OCIRepository", fmt.Sprintf("url: %q, insecure: true, %s", "oci://"+images+"/bundle", registryTiming)),
		declare("HelmRepository", fmt.Sprintf("url: %q, %s", p.chartsURL+"/"+p.name, timing)),
		declare("Provider", fmt.Sprintf("type: generic, address: %q, timeout: 3s", p.alertsURL+"/"+p.name)),
		declare("Alert", "providerRef: {name: main}, eventSources: [{kind: Kustomization, name: prod-ks}, {kind: HelmRelease, name: prod-hr}]"),
		declare("ImageRepository", fmt.Sprintf("image: %q, insecure: true, %s", images+"/app", registryTiming)),
		declare("ImagePolicy", "imageRepositoryRef: {name: main}, policy: {semver: {range: 1.x}}"),
		declare("ImageUpdateAutomation", "sourceRef: {name: main}, interval: 1h, update: {path: ./pinned}, git: {commit: {author: {name: Bot, email: "+botEmail+"}}}"),
	}
}

// wanted is what an object must look like in the end.
type wanted struct {
	// value is the annotation, and owner the Kustomization or HelmRelease that applies it.
	value, owner string
	// password is what a Secret holds that is encrypted in git.
	password string
	returned bool
}

func (m *model) wantedObjects(namespace string, bundle int) map[id]wanted {
	all := map[id]wanted{
		{"Kustomization", "root"}: {}, {"Kustomization", "pinned"}: {owner: "root"}, {"Kustomization", "bundle"}: {owner: "root"},
		{"Deployment", "pinned"}: {owner: "pinned"}, {"ConfigMap", "bundle"}: {value: fmt.Sprint(bundle), owner: "bundle"},
	}
	for name, a := range m.apps {
		all[id{"Kustomization", name}], all[id{"ConfigMap", a.folder}] = wanted{owner: "root", returned: m.formerApps[name]}, wanted{value: "0", owner: name}
	}
	for name, o := range m.objects {
		all[id{o.kind, name}] = wanted{value: fmt.Sprint(o.value), owner: o.owner, returned: o.returned}
	}
	addRelease := func(name string) {
		all[id{"HelmRelease", name}], all[id{"HelmChart", namespace + "-" + name}] = wanted{owner: "root"}, wanted{}
	}
	for name := range m.releases {
		addRelease(name)
		all[id{"Deployment", name}] = wanted{value: fmt.Sprint("1.0.", m.chart), owner: name}
	}
	for _, p := range m.production {
		if all[p.id] = (wanted{owner: "root"}); p.kind == "HelmRelease" {
			addRelease(p.name)
		}
		maps.Copy(all, p.wantedObjects(m.passwords))
	}
	return all
}
