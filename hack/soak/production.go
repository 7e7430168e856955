package main

import (
	"fmt"
	"math/rand/v2"

	"fairlead.dev/internal/testing/localcluster"
)

// productionApp is a Kustomization or HelmRelease with release control, hooks, rollback and a SOPS file.
// Each change is a new version, whose name is in all that it writes. So one request tells which change it is for.
type productionApp struct {
	id
	manual bool
	window *window
	// deletesHooks has a hook deleted once it has succeeded, and not only before the next run.
	deletesHooks bool

	number int
	broken breakage
}

// newProductionApps goes by the seed's number, so that any three seeds in a row give each kind every form of release control.
func newProductionApps(seed int, random *rand.Rand) []*productionApp {
	apps := []*productionApp{{id: id{"Kustomization", "prod-ks"}}, {id: id{"HelmRelease", "prod-hr"}}}
	for i, p := range apps {
		p.number, p.deletesHooks = 1, random.IntN(2) == 0
		switch (seed + i) % 3 {
		case 0:
			p.manual = true
		case 1:
			p.window = &windows[seed%len(windows)]
		}
	}
	return apps
}

// version is also the name of a ConfigMap that only this version has.
func (p *productionApp) version() string { return fmt.Sprint(p.name, "-v", p.number) }

func (p *productionApp) change(broken breakage) string {
	p.number++
	if p.broken = broken; broken != "" {
		return fmt.Sprint("release ", p.version(), ", which is ", broken)
	}
	return "release " + p.version()
}

func (p *productionApp) password(passwords []password) password {
	return passwords[p.number%len(passwords)]
}

// declaration is the object that the root applies.
func (p *productionApp) declaration(m *model, namespace string) string {
	sync := "mode: Automatic"
	if p.manual {
		sync = "mode: Manual"
	} else if p.window != nil {
		sync = "windows: [" + p.window.spec + "]"
	}
	const decryption = "  decryption: {provider: sops}\n"
	if p.kind == "Kustomization" {
		return m.kustomization(namespace, p.name, "GitRepository", "./production", decryption+"  sync: {rollback: OnFailure, "+sync+"}\n")
	}
	return fmt.Sprintf(`apiVersion: helm.fairlead.dev/v1
kind: HelmRelease
metadata: {name: %s}
spec:
  chart: {spec: {chart: production, version: 1.x, valuesFiles: [secrets.yaml], sourceRef: {kind: HelmRepository, name: main}}}
  interval: 1h
  upgrade: {remediation: {remediateLastFailure: true}}
  sync: {%s}
%s`, p.name, sync, decryption)
}

func (p *productionApp) workload() string {
	if p.broken == unhealthy {
		return manifest("Deployment", p.name, p.version(), localcluster.StandInFails+`: "true"`)
	}
	return manifest("Deployment", p.name, p.version())
}

// folder returns a Kustomization's files.
func (p *productionApp) folder(passwords []password) map[string]string {
	files := map[string]string{
		"workload.yaml": p.workload(), "version.yaml": manifest("ConfigMap", p.version(), p.version()),
		"hooks.yaml": p.hooks(), "secret.yaml": p.password(passwords).secret,
	}
	if p.broken == rejected {
		files["rejected.yaml"] = p.password(passwords).rejectedSecret
	}
	return files
}

// chart returns a HelmRelease's files.
func (p *productionApp) chart(passwords []password) map[string]string {
	const password = "'{{ .Values.password }}'"
	files := map[string]string{
		"Chart.yaml":              fmt.Sprintf("{apiVersion: v2, name: production, version: %s}\n", p.chartVersion()),
		"secrets.yaml":            p.password(passwords).values,
		"templates/workload.yaml": p.workload() + "        env: [{name: PASSWORD, value: " + password + "}]\n",
		"templates/version.yaml":  manifest("ConfigMap", p.version(), p.version()),
		"templates/hooks.yaml":    p.hooks(),
		"templates/secret.yaml":   passwordSecret(p.name, password),
	}
	if p.broken == rejected {
		files["templates/rejected.yaml"] = rejectedSecret(p.name, password)
	}
	return files
}

func (p *productionApp) chartVersion() string { return fmt.Sprint("1.0.", p.number) }

// wantedObjects returns what the version has applied, without its hooks.
func (p *productionApp) wantedObjects(passwords []password) map[id]wanted {
	return map[id]wanted{
		{"Deployment", p.name}: {value: p.version(), owner: p.name},
		{"Secret", p.name}:     {password: p.password(passwords).plain, owner: p.name},
		// A rollback may bring it back.
		{"ConfigMap", p.version()}: {value: p.version(), owner: p.name, returned: true},
	}
}
