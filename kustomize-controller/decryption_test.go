package main

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
)

const (
	decryptWithKeys = "decryption: {provider: sops, secretRef: {name: keys}}"
	// plantedValue is part of every secret value, and must never be shown.
	plantedValue = "Zq7planted"
)

type ageKey struct{ *age.X25519Identity }

func newAgeKey(t *testing.T) ageKey {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	check(t, err)
	return ageKey{identity}
}

// secret is the manifest of the Secret "keys".
func (k ageKey) secret() string { return secretWith("keys", "identity.agekey", k.String()) }

// encrypt runs sops on a file. Of a manifest it encrypts the data only.
func (p *project) encrypt(key ageKey, name, content string) string {
	p.t.Helper()
	return p.encryptFields(key, name, content, "^(data|stringData|clusterIP)$")
}

func (p *project) encryptFields(key ageKey, name, content, pattern string) string {
	p.t.Helper()
	sops, err := localcluster.FindTool("sops")
	check(p.t, err)
	dir := p.t.TempDir()
	check(p.t, os.WriteFile(filepath.Join(dir, name), []byte(p.Fill(content)), 0o600))
	args := []string{"encrypt", "--age=" + key.Recipient().String()}
	if filepath.Ext(name) == ".yaml" {
		args = append(args, "--encrypted-regex="+pattern)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(p.t.Context(), sops, append(args, name)...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"HOME=" + dir}, &stderr
	encrypted, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("sops: %v\n%s", err, &stderr)
	}
	return string(encrypted)
}

func secretWith(name, key, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata:\n  name: %s\n  namespace: @NS@\nstringData:\n  %s: %q\n", name, key, value)
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// wantNeverShown searches every status that the Kustomization app has had since the
// project's first commit, its events and the whole log.
func (p *project) wantNeverShown(values ...string) {
	p.t.Helper()
	const name = "app"
	shown := map[string]string{"an event": strings.Join(p.Events(name), "\n"), "the log": process.Logs(), "a status": p.statusHistory(name)}
	for where, text := range shown {
		for line := range strings.Lines(text) {
			for _, value := range values {
				if strings.Contains(line, value) || strings.Contains(line, inBase64(value)) {
					p.t.Errorf("%s shows a secret value: %s", where, line)
				}
			}
		}
	}
}

func (p *project) statusHistory(name string) string {
	p.t.Helper()
	last := p.Live("Kustomization/" + name).GetResourceVersion()
	// The namespace was made before anything in it, and is not changed afterwards.
	since := &metav1.ListOptions{ResourceVersion: p.Live("Namespace/@NS@").GetResourceVersion()}
	changes, err := env.Client.Watch(p.t.Context(), &kustomizev1.KustomizationList{}, &client.ListOptions{Namespace: p.ns, Raw: since})
	check(p.t, err)
	defer changes.Stop()
	var history []byte
	for change := range changes.ResultChan() {
		ks, ok := change.Object.(*kustomizev1.Kustomization)
		if !ok {
			break
		}
		status, err := yaml.Marshal(ks.Status)
		check(p.t, err)
		if history = append(history, status...); ks.ResourceVersion == last {
			return string(history)
		}
	}
	p.t.Fatal("the server no longer has the history of the status")
	return ""
}

func TestManifestsPatchesAndGeneratorInputsAreDecrypted(t *testing.T) {
	p, key := parallelProject(t), newAgeKey(t)
	p.Apply(key.secret())
	p.commit(files{
		"base/kustomization.yaml": "resources: [db.yaml, settings.yaml]\n" +
			"secretGenerator: [{name: tokens, namespace: @NS@, envs: [tokens.env], options: {disableNameSuffixHash: true}}]\n",
		"base/db.yaml":           p.encrypt(key, "db.yaml", secretWith("db", "user", plantedValue+"-user")),
		"base/settings.yaml":     p.encrypt(key, "settings.yaml", configMap("settings", plantedValue+"-setting")),
		"base/tokens.env":        p.encrypt(key, "tokens.env", "TOKEN="+plantedValue+"-token\n"),
		"app/kustomization.yaml": "resources: [../base]\npatches: [{path: patch.yaml}]\n",
		"app/patch.yaml":         p.encrypt(key, "patch.yaml", secretWith("db", "password", plantedValue+"-password")),
	})
	p.deploy("app", decryptWithKeys)
	want := fmt.Sprintf("map[password:%s user:%s]", inBase64(plantedValue+"-password"), inBase64(plantedValue+"-user"))
	p.WantField("Secret/db", "data", want)
	p.WantField("Secret/tokens", "data", "map[TOKEN:"+inBase64(plantedValue+"-token")+"]")
	p.WantField("ConfigMap/settings", "data.value", plantedValue+"-setting")

	p.Patch("Secret/db", "kubectl-edit", "stringData: {password: edited}")
	p.AwaitField("Secret/db", "data", want)
	p.AwaitEvent("app", "DriftRepaired", "Secret/"+p.ns+"/db")
	p.wantNeverShown(plantedValue, plantedValue+"-password", key.String())
}

func TestAKeyThatArrivesLaterIsUsed(t *testing.T) {
	p, key := parallelProject(t), newAgeKey(t)
	p.commit(files{"app/db.yaml": p.encrypt(key, "db.yaml", secretWith("db", "password", plantedValue))})
	p.declare("app", decryptWithKeys)
	p.await("app", failing(meta.BuildFailedReason, "Secret "+p.ns+"/keys not found"))

	p.Apply(secretWith("keys", "identity.agekey", "AGE-SECRET-KEY-"+plantedValue))
	p.await("app", failing(meta.BuildFailedReason, "identity.agekey"))
	p.Apply(newAgeKey(t).secret())
	p.await("app", failing(meta.BuildFailedReason, "app/db.yaml", "no key can decrypt", key.Recipient().String()))
	p.WantAbsent("Secret/db")

	p.Apply(key.secret())
	p.await("app", p.applied)
	p.WantField("Secret/db", "data.password", inBase64(plantedValue))
	p.wantNeverShown(plantedValue, key.String())
}

func TestAFileThatCannotBeDecryptedChangesNothing(t *testing.T) {
	p, key := parallelProject(t), newAgeKey(t)
	p.Apply(key.secret())
	p.commit(files{
		"app/db.yaml":   p.encrypt(key, "db.yaml", secretWith("db", "password", plantedValue+"-old")),
		"app/kept.yaml": configMap("kept", "1"), "app/dropped.yaml": configMap("dropped", "1"),
	})
	p.deploy("app", decryptWithKeys)
	writes := func() (count int) {
		for _, request := range p.requests() {
			if request.IsWrite() && (request.Resource == "secrets" || request.Resource == "configmaps") {
				count++
			}
		}
		return count
	}
	before := writes()

	newer := secretWith("db", "password", plantedValue+"-new")
	encrypted := p.encrypt(key, "db.yaml", newer)
	tampered := "type: Opaque\n" + encrypted
	for _, c := range []struct{ why, file, spec, want string }{
		{"the file is for another key", p.encrypt(newAgeKey(t), "db.yaml", newer), decryptWithKeys, "no key can decrypt"},
		{"a field was added without sops", tampered, decryptWithKeys, "the MAC does not match"},
		{"a value was moved to another key", strings.Replace(encrypted, "password:", "token:", 1), decryptWithKeys, "cannot be decrypted"},
		{"ciphertext must not be applied", encrypted, "", "set spec.decryption"},
		{"this controller has no keys of its own", encrypted, "decryption: {provider: sops}", "key"},
	} {
		t.Log(c.why)
		p.declare("app", c.spec)
		p.commit(files{"app/db.yaml": c.file, "app/kept.yaml": configMap("kept", "2"), "app/dropped.yaml": removed})
		p.reconcileNow("app")
		p.await("app", failing(meta.BuildFailedReason, c.want))
		if got := writes(); got != before {
			t.Fatalf("%d writes, although %s", got-before, c.why)
		}
	}

	p.commit(files{"app/db.yaml": tampered})
	p.deploy("app", "decryption: {provider: sops, secretRef: {name: keys}, ignoreMAC: true}")
	p.WantField("Secret/db", "data.password", inBase64(plantedValue+"-new"))
	p.WantAbsent("ConfigMap/dropped")

	// The build that was made with the waiver must not outlive it.
	p.declare("app", decryptWithKeys)
	p.await("app", failing(meta.BuildFailedReason, "the MAC does not match"))
	p.wantNeverShown(plantedValue)
}

func TestCachedPlainTextServesOnlyThoseWithTheKey(t *testing.T) {
	owner, key := parallelProject(t), newAgeKey(t)
	owner.Apply(key.secret())
	owner.commit(files{"app/db.yaml": owner.encrypt(key, "db.yaml", secretWith("db", "password", plantedValue))})
	owner.deploy("app", decryptWithKeys)

	// The neighbour has the same artifact, path and Secret name.
	neighbour := newProject(t)
	neighbour.Apply(newAgeKey(t).secret())
	neighbour.publish("repo", owner.artifacts.Serve(owner.revision, testenv.Tarball(t, owner.files)))
	neighbour.declare("app", decryptWithKeys)
	neighbour.await("app", failing(meta.BuildFailedReason, "no key can decrypt"))
	neighbour.declare("app", "")
	neighbour.await("app", failing(meta.BuildFailedReason, "set spec.decryption"))
	neighbour.wantNeverShown(plantedValue)

	owner.Apply(newAgeKey(t).secret())
	owner.await("app", failing(meta.BuildFailedReason, "no key can decrypt"))
	owner.WantField("Secret/db", "data.password", inBase64(plantedValue))
}

func TestControllerWideKeysDecryptAndNothingReachesTheDisk(t *testing.T) {
	kubeconfig, err := env.Kubeconfig(controllerUser, "system:masters")
	check(t, err)
	scratch := t.TempDir()
	replaceController(t, kubeconfig, []string{"TMPDIR=" + scratch, "HOME=" + scratch}, "--sops-secret=keys")
	p, shared, own := newProject(t), newAgeKey(t), newAgeKey(t)
	p.commit(files{"app/a.yaml": p.encrypt(shared, "a.yaml", secretWith("a", "password", plantedValue))})
	p.declare("app", "decryption: {provider: sops}")
	p.await("app", failing(meta.BuildFailedReason, "controller-wide", testenv.RuntimeNamespace+"/keys not found"))

	p.Apply(strings.ReplaceAll(shared.secret(), "@NS@", testenv.RuntimeNamespace))
	t.Cleanup(func() { env.Kubectl(t, "-n", testenv.RuntimeNamespace, "delete", "secret", "keys") })
	p.await("app", p.applied)
	p.WantField("Secret/a", "data.password", inBase64(plantedValue))

	p.Apply(own.secret())
	p.commit(files{"app/b.yaml": p.encrypt(own, "b.yaml", secretWith("b", "password", plantedValue))})
	p.deploy("app", decryptWithKeys)
	p.WantField("Secret/b", "data.password", inBase64(plantedValue))

	p.declare("app", "")
	p.await("app", failing(meta.BuildFailedReason, "set spec.decryption"))
	p.wantNeverShown(plantedValue, shared.String(), own.String())
	if written, err := os.ReadDir(scratch); err != nil || len(written) > 0 {
		t.Errorf("the controller has written %v (%v)", written, err)
	}
}
