package main

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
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

func TestANameFromASecretStaysMaskedAfterARestart(t *testing.T) {
	const value = "qx7restart"
	p := newProject(t)
	p.Apply(secretWith("vars", "word", value))
	p.commit(files{"app/a.yaml": configMap("a", "1"), "app/x.yaml": configMap("x-${word}", "1"), "app/y.yaml": configMap("y-${word}", "1")})
	p.deploy("app", variablesFromSecret)
	restartController(t, func() { p.commit(files{"app/x.yaml": removed}) })
	p.AwaitEvent("app", "Pruned", "ConfigMap/"+p.ns+"/***")
	restartController(t, func() {
		p.Delete("Namespace/@NS@")
		p.Delete("Kustomization/app")
	})
	env.SpaceIn(t, "default").AwaitEvent(p.ns, "Warning Orphaned", "ConfigMap/"+p.ns+"/a", "ConfigMap/"+p.ns+"/***")
	if p.CountEvents("app", value) > 0 || strings.Contains(process.Logs(), value) {
		t.Error("an event or the log shows the name")
	}
}

func TestTheDigestOfASecretManifestAllowsNoGuessing(t *testing.T) {
	p, key := parallelProject(t), newAgeKey(t)
	p.Apply(key.secret())
	p.Apply(secretWith("vars", "pin", "4711"))
	p.commit(files{
		"app/plain.yaml": configMap("plain", "1"), "app/secret.yaml": secretWith("secret", "key", "in git"),
		"app/substituted.yaml": configMap("substituted", "x${pin}y"),
		"app/decrypted.yaml":   p.encrypt(key, "d.yaml", configMap("decrypted", plantedValue)),
	})
	digests := func(selfHeal string) map[string]string {
		p.deploy("app", strings.Join([]string{variablesFromSecret, decryptWithKeys, "sync: {selfHeal: " + selfHeal + "}"}, "\n"))
		found := map[string]string{}
		for _, entry := range p.await("app").Status.Inventory.Entries {
			if entry.Digest != "" {
				found[entry.ID] = entry.Digest
			}
		}
		return found
	}
	first := digests("false")
	// Whoever declares the same manifests has another key.
	p.Delete("Kustomization/app")
	p.AwaitGone("Kustomization/app")
	second := digests("false")
	if len(first) != 4 || len(second) != 4 {
		t.Fatalf("the digests are %v and %v", first, second)
	}
	for id, digest := range first {
		if isPlain := id == p.ns+"_plain__ConfigMap"; isPlain != (second[id] == digest) {
			t.Errorf("%s has the digests %s and %s", id, digest, second[id])
		}
	}
	if unneeded := digests("true"); len(unneeded) > 0 {
		t.Errorf("with selfHeal, the digests are %v", unneeded)
	}
}
