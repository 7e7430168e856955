package main

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/go-cmp/cmp"
)

func TestAnInvalidNameFromASecretIsNeverShown(t *testing.T) {
	// The ConfigMap is written first, so the Deployment's name is a candidate for the inventory.
	const value = "Not_" + plantedValue
	for name, spec := range map[string]string{"substituted": variablesFromSecret, "decrypted": decryptWithKeys} {
		t.Run(name, func(t *testing.T) {
			p, key := parallelProject(t), newAgeKey(t)
			p.Apply(key.secret())
			p.Apply(secretWith("vars", "password", value))
			manifest := strings.Replace(deployment("web", "web"), "name: web", "name: x-${password}", 1)
			if spec == decryptWithKeys {
				manifest = p.encryptFields(key, "web.yaml", strings.Replace(manifest, "${password}", value, 1), "^name$")
			}
			p.commit(files{"app/a.yaml": configMap("a", "1"), "app/web.yaml": manifest})
			p.declare("app", spec)
			p.await("app", failing(meta.ReconciliationFailedReason, "app/web.yaml: Deployment/"+p.ns+"/***"), inventorySize(1))
			p.AwaitEvent("app", "Warning", "***")
			p.wantNeverShown(plantedValue)
		})
	}
}

func TestAValidNameFromASecretIsMaskedAndOtherNamesAreNot(t *testing.T) {
	const value = "qx7valid"
	p, key := parallelProject(t), newAgeKey(t)
	p.Apply(key.secret())
	p.Apply(secretWith("vars", "word", value))
	p.commit(files{
		"app/a.yaml": configMap("app", "1"), "app/named.yaml": configMap("x-${word}", "1"),
		"app/plain.yaml": secretWith("plain", "user", "app"), "app/sealed.yaml": p.encrypt(key, "s.yaml", secretWith("sealed", "user", "app")),
	})
	p.deploy("app", variablesFromSecret+"\n"+decryptWithKeys)
	p.AwaitEvent("app", "Applied", "ConfigMap/"+p.ns+"/app created", "ConfigMap/"+p.ns+"/*** created")
	p.commit(files{"app/named.yaml": removed})
	p.AwaitEvent("app", "Pruned", "ConfigMap/"+p.ns+"/***")
	if p.CountEvents("app", value) > 0 || strings.Contains(process.Logs(), value) {
		t.Error("an event or the log shows the name")
	}
}

func TestOnlyManifestsWithoutSecretsGetADigest(t *testing.T) {
	p, key := parallelProject(t), newAgeKey(t)
	p.Apply(key.secret())
	p.Apply(secretWith("vars", "pin", "4711"))
	p.commit(files{
		"app/plain.yaml": configMap("plain", "1"), "app/secret.yaml": secretWith("secret", "key", "in git"),
		"app/substituted.yaml": configMap("substituted", "x${pin}y"),
		"app/decrypted.yaml":   p.encrypt(key, "d.yaml", configMap("decrypted", plantedValue)),
	})
	for spec, want := range map[string][]string{"sync: {selfHeal: false}": {p.ns + "_plain__ConfigMap"}, "sync: {selfHeal: true}": nil} {
		p.deploy("app", strings.Join([]string{variablesFromSecret, decryptWithKeys, spec}, "\n"))
		var got []string
		for _, entry := range p.await("app").Status.Inventory.Entries {
			if entry.Digest != "" {
				got = append(got, entry.ID)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("with %s: %s", spec, diff)
		}
	}
}
