package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
)

func TestValuesFromSecretsAndConfigMaps(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: values, namespace: @NS@}, data: {values.yaml: "value: lost\nextra: {from: configmap, inline: lost}"}}`)
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: values, namespace: @NS@}, stringData: {text: %q, count: "3"}}`
	p.Apply(fmt.Sprintf(secret, "a:1,b:2"))
	p.release(`
values: {value: lost too, extra: {inline: wins}}
valuesFrom:
- {kind: ConfigMap, name: values}
- {kind: ConfigMap, name: absent, optional: true}
- {kind: Secret, name: values, valuesKey: text, targetPath: value}
- {kind: Secret, name: values, valuesKey: count, targetPath: 'extra.a\.b[0]'}
- {kind: Secret, name: values, valuesKey: count, targetPath: extra.literal, literal: true}`)
	p.WantField("ConfigMap/config", "data.value", "a:1,b:2")
	p.WantField("ConfigMap/config", "data.extra", `{"a.b":[3],"from":"configmap","inline":"wins","literal":"3"}`)

	p.Apply(fmt.Sprintf(secret, "rotated"))
	p.AwaitField("ConfigMap/config", "data.value", "rotated")
}

func TestAFileThatIsNotTextLeavesTheReleaseAsItIs(t *testing.T) {
	p := parallelProject(t, app(files{"chart/values.yaml": "value: kept\n"}))
	p.release("")
	uid := p.Live("ConfigMap/config").GetUID()
	// This is UTF-16 without a byte-order mark.
	wide := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	p.commit(files{"chart/values.yaml": wide("value: lost\n")})
	p.await("app", failing("UpgradeFailed", "values.yaml: invalid YAML: line 1"))
	p.commit(files{"chart/values.yaml": "value: lost\n", "chart/templates/wide.yaml": wide("kind: ConfigMap\n")})
	p.await("app", failing("UpgradeFailed", "templates/wide.yaml"))
	p.WantField("ConfigMap/config", "data.value", "kept")
	if p.Live("ConfigMap/config").GetUID() != uid {
		t.Error("the object was deleted and made again")
	}
}

func (p *project) wantNeverShown(secret string) {
	p.t.Helper()
	for where, text := range map[string]string{"a status": p.Kubectl("get", "fairlead", "-o=yaml"), "an event": strings.Join(p.Events("app"), "\n"), "the log": process.Logs()} {
		if strings.Contains(text, secret) {
			p.t.Errorf("the secret value is in %s", where)
		}
	}
}

func TestEncryptedValuesFilesAreDecryptedInMemory(t *testing.T) {
	p := parallelProject(t, app(nil))
	const secret = "Plain Text 8421!"
	key, err := age.GenerateX25519Identity()
	check(t, err)
	check(t, os.WriteFile(filepath.Join(p.dir, "secret.yaml"), []byte("value: "+secret+"\n"), 0o600))
	p.commit(files{"secret.yaml": p.run("sops", "encrypt", "--age="+key.Recipient().String(), "secret.yaml")})
	const chart = "chart: {spec: {chart: ./chart, valuesFiles: [chart/values.yaml, ./secret.yaml], sourceRef: {kind: GitRepository, name: repo}}}\n"

	p.declare("app", chart)
	p.await("app", failing("InstallFailed", "secret.yaml", "it is encrypted"))
	p.WantAbsent("ConfigMap/config")

	p.Apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: keys, namespace: @NS@}, stringData: {key.agekey: %s}}", key))
	const decrypting = chart + "decryption: {provider: sops, secretRef: {name: keys}}\n"
	p.release(decrypting)
	p.WantField("ConfigMap/config", "data.value", secret)

	p.commit(files{"chart/templates/quote.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: quote, labels: {bad: {{ quote .Values.value }}}}}"})
	p.await("app", failing("UpgradeFailed", "Invalid value"))
	p.AwaitEvent("app", "Warning UpgradeFailed")
	p.wantNeverShown(secret)
}

func TestSecretValuesStayOutOfHelmsErrorsAndWarnings(t *testing.T) {
	p := parallelProject(t, app(files{"chart/values.yaml": "value: {a: table}\n", "chart/templates/fail.yaml": `{{ fail (printf "no %s" .Values.value) }}`}))
	const secret = "planted-7734"
	p.Apply("{apiVersion: v1, kind: Secret, metadata: {name: values, namespace: @NS@}, stringData: {values.yaml: 'value: " + secret + "', broken: 'a: [" + secret + "'}}")
	p.declare("app", "valuesFrom: [{kind: Secret, name: values}]")
	p.await("app", failing("InstallFailed", "no ***"))
	p.declare("app", "valuesFrom: [{kind: Secret, name: values, valuesKey: broken}]")
	p.await("app", failing("ValuesFailed", "entry broken", "not valid YAML"))
	p.AwaitEvent("app", "Warning ValuesFailed")
	p.wantNeverShown(secret)
}

func TestPreserveValues(t *testing.T) {
	p := parallelProject(t, app(nil))
	p.release("values: {value: kept}")
	p.release("{values: {extra: added}, upgrade: {preserveValues: true}}")
	p.WantField("ConfigMap/config", "data", `map[extra:"added" value:kept]`)
	p.reconcileNow()
	p.wantHistory("superseded", "deployed")
}

func TestANullRemovesADefaultAndTheReleaseComesToRest(t *testing.T) {
	for _, preserve := range []string{"false", "true"} {
		t.Run("preserveValues "+preserve, func(t *testing.T) {
			p := parallelProject(t, app(files{"chart/values.yaml": "value: default\nextra: {a: 1, b: 2}\n"}))
			p.release("{values: {extra: {a: null}}, upgrade: {preserveValues: " + preserve + "}}")
			p.WantField("ConfigMap/config", "data.extra", `{"b":2}`)
			p.wantHistory("deployed")
			p.release("{values: {value: next, extra: {a: null}}, upgrade: {preserveValues: " + preserve + "}}")
			p.WantField("ConfigMap/config", "data.value", "next")
			version := p.await("app", ready).Status.History[0].Version
			p.reconcileNow()
			if now := p.await("app", ready).Status.History[0].Version; now != version {
				t.Errorf("the release went on from revision %d to %d", version, now)
			}
		})
	}
}
