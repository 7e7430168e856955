package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	helmv1 "fairlead.dev/api/helm/v1"
)

// encrypt commits secret.yaml for a new key, which it puts in the Secret "keys".
func (p *project) encrypt(values string) {
	p.t.Helper()
	key, err := age.GenerateX25519Identity()
	check(p.t, err)
	check(p.t, os.WriteFile(filepath.Join(p.dir, "secret.yaml"), []byte(values), 0o600))
	p.commit(files{"secret.yaml": p.run("sops", "encrypt", "--age="+key.Recipient().String(), "secret.yaml")})
	p.Apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: keys, namespace: @NS@}, stringData: {key.agekey: %s}}", key))
}

func TestAChartsEncryptedValueStaysMaskedAfterARestart(t *testing.T) {
	const secret = "planted5521"
	const chart = `chart: {spec: {chart: ./chart, valuesFiles: [chart/values.yaml, secret.yaml], sourceRef: {kind: GitRepository, name: repo}}}
driftDetection: {mode: warn}
`
	meanwhile := map[string]func(*project){
		"nothing":              func(*project) {},
		"the keys go":          func(p *project) { p.Delete("Secret/keys") },
		"decryption is ended":  func(p *project) { p.declare("app", chart) },
		"the chart is missing": func(p *project) { p.declare("app", strings.Replace(chart, "./chart", "./typo", 1)) },
	}
	projects := map[string]*project{}
	for name := range meanwhile {
		p := newProject(t, app(files{"chart/templates/keyed.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: keyed}, data: { {{ .Values.value }}: a, open: a}}"}))
		p.encrypt("value: " + secret)
		p.release(chart + "decryption: {provider: sops, secretRef: {name: keys}}")
		projects[name] = p
	}
	restartController(t, func() {
		for name, p := range projects {
			meanwhile[name](p)
			p.Patch("ConfigMap/keyed", "someone", "data: {open: b, "+secret+": b}")
		}
	})
	for _, p := range projects {
		p.AwaitEvent("app", "Warning DriftDetected", "changed by someone")
		p.wantNeverShown(secret)
	}
	projects["nothing"].await("app", outOfSync("DriftDetected", "/keyed: data.open, data.*** changed"))
}

func TestWhatATemplateMakesOfASecretValueIsMasked(t *testing.T) {
	const secret, from = "planted-6143", "valuesFrom: [{kind: Secret, name: values}]\n"
	for name, c := range map[string]struct {
		template, spec, hidden string
		want                   expectation
	}{
		"in a refusal": {
			template: `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {bad: "{{ upper .Values.value }}!"}}}`,
			hidden:   "PLANTED", want: failing("InstallFailed", `Invalid value: "***"`),
		},
		"in a hook": {
			template: `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/hook: pre-install}, labels: {bad: "{{ upper .Values.value }}!"}}}`,
			hidden:   "PLANTED", want: failing("InstallFailed", `Invalid value: "***"`),
		},
		"in a template's error": {template: `{{ fail (print "no " (upper .Values.value)) }}`, hidden: "PLANTED", want: failing("InstallFailed", "no ***")},
		"a number":              {template: `{{ fail (print "pin " .Values.pin " " .Values.flag) }}`, hidden: "pin 731", want: failing("InstallFailed", "pin *** ***")},
		"in a plan": {
			template: `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {open: shown, sum: {{ upper .Values.value | replace "-" "" }}}}`,
			spec:     manual, hidden: "PLANTED", want: planShows("+  open: shown\n+  sum: '***'\n"),
		},
		"a name in a plan": {
			template: `{apiVersion: v1, kind: ConfigMap, metadata: {name: of-{{ .Values.value }}}}`,
			spec:     manual, hidden: secret, want: planShows("ConfigMap"),
		},
		"an invalid name": {
			template: `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ upper .Values.value }}}}`,
			hidden:   "PLANTED", want: failing("InstallFailed", "not a valid name"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := parallelProject(t, app(files{"chart/templates/secret.yaml": c.template}))
			p.Apply("{apiVersion: v1, kind: Secret, metadata: {name: values, namespace: @NS@}, stringData: {values.yaml: '{pin: 731, flag: true, value: " + secret + "}'}}")
			p.declare("app", from+c.spec)
			p.await("app", c.want)
			p.AwaitEvent("app", "Warning")
			p.wantNeverShown(c.hidden)
		})
	}
}

func TestASecretNameIsMaskedInMessages(t *testing.T) {
	const secret = "planted-9057"
	p := parallelProject(t, app(files{"chart/templates/named.yaml": "{{ with .Values.name }}{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ . }}}}{{ end }}"}))
	p.Apply("{apiVersion: v1, kind: Secret, metadata: {name: values, namespace: @NS@}, stringData: {values.yaml: 'name: " + secret + "'}}")
	p.release("{valuesFrom: [{kind: Secret, name: values}], driftDetection: {mode: enabled}}")
	p.Delete("ConfigMap/" + secret)
	p.AwaitEvent("app", "DriftRepaired", "ConfigMap/"+p.Namespace+"/***")
	p.release("")
	p.AwaitEvent("app", "Pruned", "ConfigMap/"+p.Namespace+"/***")
	p.wantNeverShown(secret)
}

func TestASecretNameStaysMaskedAfterARestart(t *testing.T) {
	const secret = "planted-4410"
	p := newProject(t, app(files{"chart/templates/named.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Values.name }}}}"}))
	p.Apply("{apiVersion: v1, kind: Secret, metadata: {name: values, namespace: @NS@}, stringData: {values.yaml: 'name: " + secret + "'}}")
	p.release("{valuesFrom: [{kind: Secret, name: values}]}")
	restartController(t, func() {
		p.Delete("Namespace/@NS@")
		p.Delete("HelmRelease/app")
	})
	env.SpaceIn(t, "default").AwaitEvent(p.Namespace, "Warning Orphaned", "ConfigMap/"+p.Namespace+"/config", "ConfigMap/"+p.Namespace+"/***")
}

func TestAPasswordInAURLOfTheSpecIsMasked(t *testing.T) {
	const secret = "planted-3318"
	const spec = manual + "values: {value: 'https://me:" + secret + "@host.test/db', broken: %t}"
	p := parallelProject(t, app(files{"chart/templates/fail.yaml": "{{ if .Values.broken }}{{ fail .Values.value }}{{ end }}"}))
	p.declare("app", fmt.Sprintf(spec, true))
	p.await("app", failing("InstallFailed", "https://me:***@host.test/db"))
	p.AwaitEvent("app", "Warning InstallFailed", "https://me:***@host.test/db")
	p.declare("app", fmt.Sprintf(spec, false))
	p.await("app", planShows("https://me:***@host.test/db"))
	if strings.Contains(process.Logs(), secret) {
		t.Error("the password is in the log")
	}
}

func planShows(text string) expectation {
	return func(hr *helmv1.HelmRelease) error {
		if plan := hr.Status.Plan; plan == nil || !strings.Contains(fmt.Sprint(plan.Objects), text) {
			return fmt.Errorf("the plan %v lacks %s", plan, text)
		}
		return nil
	}
}
