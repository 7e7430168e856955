package main

import (
	"testing"

	"fairlead.dev/internal/build/helmrevision"
)

const lookedUp = "planted7302"

var chartWithLookup = files{"chart/templates/keyed.yaml": `{{ $found := (lookup "v1" "Secret" .Release.Namespace "existing").data.key | b64dec }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: keyed}, data: { {{ $found }}: a, open: a}}
---
{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}, spec: {schedule: "@daily",
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "web:{{ $found }}"}]}}}}}}`}

func TestALookedUpSecretStaysMaskedWithoutARender(t *testing.T) {
	const spec = "driftDetection: {mode: warn}"
	// Each is called while the controller runs, and what it returns while the controller is away.
	cases := map[string]func(*project) func(){
		"after a restart": func(p *project) func() {
			p.release(spec)
			return func() {}
		},
		"in a revision without the label": func(p *project) func() {
			p.release(spec)
			return func() { p.Kubectl("label", "secret", "sh.helm.release.v1.app.v1", helmrevision.SecretInputsLabel+"-") }
		},
		"in an adopted release": func(p *project) func() {
			p.run("helm", "install", "app", "./chart")
			p.release(spec)
			return func() {}
		},
		"after the helm command has copied the label": func(p *project) func() {
			p.commit(files{"chart/templates/keyed.yaml": ""})
			p.release(spec)
			return func() {
				p.commit(chartWithLookup)
				p.run("helm", "upgrade", "app", "./chart", "--force-conflicts")
				p.declare("app", spec+"\nsync: {mode: Manual}")
			}
		},
	}
	projects, meanwhile := map[string]*project{}, map[string]func(){}
	for name, prepare := range cases {
		p := newProject(t, app(chartWithLookup))
		p.Kubectl("create", "secret", "generic", "existing", "--from-literal=key="+lookedUp)
		projects[name], meanwhile[name] = p, prepare(p)
	}
	restartController(t, func() {
		for name, p := range projects {
			meanwhile[name]()
			p.Delete("Secret/existing")
			p.Patch("ConfigMap/keyed", "someone", "data: {open: b, "+lookedUp+": b}")
		}
	})
	for name, p := range projects {
		t.Log(name)
		p.AwaitEvent("app", "Warning DriftDetected", "changed by someone")
		p.wantNeverShown(lookedUp)
	}
	p := projects["after a restart"]
	p.await("app", outOfSync("DriftDetected", "/keyed: data.open, data.*** changed"))
	p.Patch("ConfigMap/keyed", "someone", "data: {open: a, "+lookedUp+": a}")
	p.AwaitField("HelmRelease/app", "status.healthy.images", "[***]")
}

func TestWhatATemplateMakesOfALookedUpSecretIsMasked(t *testing.T) {
	p := parallelProject(t, app(files{"chart/templates/upper.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: a},
  data: {open: shown, sum: {{ (lookup "v1" "Secret" .Release.Namespace "existing").data.key | b64dec | b32enc | trunc 12 }}}}`}))
	p.Kubectl("create", "secret", "generic", "existing", "--from-literal=key="+lookedUp)
	p.declare("app", manual)
	p.await("app", planShows("+  open: shown\n+  sum: '***'\n"))
}
