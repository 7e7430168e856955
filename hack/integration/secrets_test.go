package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/internal/testing/testenv"
)

func TestNoPlantedSecretIsShown(t *testing.T) {
	echoes := startEchoes(t)
	var vaults []string
	for _, e := range echoes {
		vaults = append(vaults, "--sops-vault-addresses="+e.URL)
	}
	tr := prepareTour(t, settings{manifests: lockedDown, flags: map[string][]string{"kustomize-controller": vaults}})
	history := tr.recordStatuses()
	tr.encryptForVaults(echoes)
	tr.commit("testdata/mistakes/repository")

	tr.deploy()
	tr.wantValuesDelivered()
	tr.rotate()
	tr.repairDrift()
	refusal := tr.sendWebhook(tr.secrets.value("wrong Receiver token"), http.StatusUnauthorized)
	failing := append(tr.apply("testdata/mistakes/credentials.yaml", tr), tr.apply("testdata/mistakes/manifests.yaml", tr)...)
	for _, e := range echoes {
		failing = append(failing, tr.apply("testdata/mistakes/echo.yaml", e)...)
	}
	tr.awaitVerdicts(failing)
	tr.wantEveryPlacePlanted()
	tr.wantCredentialsSent(echoes)
	for i, value := range tr.App.Confidential() {
		// The start is the same for all.
		tr.secrets.add(fmt.Sprint("GitHub App's key, JWT or token ", i), value[len(value)-24:])
	}

	commits, err := tr.Repository.Git("--git-dir", tr.Repository.Bare, "log", "--all", "--patch")
	check(t, err)
	// Each text must hold something that shows it to be the right one.
	tr.wantNoSecretIn("the statuses", history.String(), `\n+        - '***'`)
	tr.wantNoSecretIn("the last statuses", tr.currentStatuses(), `\n+        - '***'`)
	tr.wantNoSecretIn("the events", tr.Kubectl("get", "events", "-A", "-o", "json"), "***")
	tr.wantNoSecretIn("the alerts", tr.alerts.String(), "***")
	tr.wantNoSecretIn("the answer to a webhook", refusal, "token")
	tr.wantNoSecretIn("the commits", commits, "shop:1.1.0")
	tr.wantNoSecretIn("the controllers' files", contentOf(t, tr.controller.files), "ENC[AES256_GCM")
	for name, process := range tr.controller.processes {
		tr.wantNoSecretIn("the metrics of "+name, testenv.Metrics(t, process), tr.Namespace)
		tr.wantNoSecretIn("the log of "+name, process.Logs(), tr.Namespace)
	}
}

func (tr *tour) wantNoSecretIn(where, text, landmark string) {
	if !strings.Contains(text, landmark) {
		tr.t.Errorf("%s: there is no %s in %.200q", where, landmark, text)
	}
	for place, passage := range tr.secrets.find(text) {
		tr.t.Errorf("%q is in %s: %q", place, where, passage)
	}
}

// encryptForVaults gives each server a file that names it as its Vault. None gets as far as to open it.
func (tr *tour) encryptForVaults(echoes []*echo) {
	dir := tr.t.TempDir()
	check(tr.t, os.WriteFile(filepath.Join(dir, "a.json"), []byte(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"a": "b"}}`), 0o600))
	var file object
	check(tr.t, json.Unmarshal([]byte(run(tr.t, dir, "sops", "encrypt", "--age="+tr.Keys.AgeRecipient, "--encrypted-regex=^stringData$", "a.json")), &file))
	metadata, _ := file["sops"].(object)
	delete(metadata, "age")
	for _, e := range echoes {
		metadata["hc_vault"] = []object{{"vault_address": e.URL, "engine_path": "transit", "key_name": "shop", "created_at": metadata["lastmodified"], "enc": "vault:v1:AAAA"}}
		check(tr.t, tr.Repository.Write(map[string]string{"vault/" + e.Name + "/a.yaml": toJSON(file)}))
	}
}

// wantValuesDelivered shows that the values are in use, and that the search finds them where they belong.
func (tr *tour) wantValuesDelivered() {
	for ref, place := range map[string]string{
		"Secret/decrypted": "decrypted Secret", "ConfigMap/settings": "decrypted ConfigMap", "Deployment/app": "variable",
		"Secret/from-index": "Helm value", "Deployment/from-index": "Helm value with a targetPath", "Secret/from-git": "decrypted Helm value",
	} {
		if tr.secrets.find(toJSON(tr.Live(ref)))[place] == "" {
			tr.t.Errorf("%s does not hold the %s", ref, place)
		}
	}
}

// rotate leads to plans that go from one secret value to another.
func (tr *tour) rotate() {
	tr.Patch("Secret/variables", "test", "stringData: {variable: "+tr.secrets.value("new variable")+"}")
	tr.Patch("Secret/values", "test", "stringData: {single: "+tr.secrets.value("new Helm value")+"}")
	for _, ref := range gated {
		tr.awaitPlan(ref, `\n-        - '***'\n+`)
	}
}

// awaitVerdicts waits until each Provider has had its answer, and the failure of all else has gone out as an alert.
func (tr *tour) awaitVerdicts(refs []string) {
	for _, ref := range refs {
		switch kind, name, _ := strings.Cut(ref, "/"); {
		case kind == "Provider" && strings.HasPrefix(name, "malformed"):
			tr.await(ref, "Ready", "False")
		case kind == "Provider" || kind == "Alert":
			tr.await(ref, "Delivered", "")
		default:
			testenv.Eventually(tr.t, func() error {
				for alert := range strings.Lines(tr.alerts.String()) {
					if strings.Contains(alert, `"name":"`+name+`"`) && strings.Contains(alert, `"severity":"error"`) {
						return nil
					}
				}
				return fmt.Errorf("no alert says that %s fails: %s", ref, toJSON(tr.Live(ref).Object["status"]))
			})
		}
	}
}

// wantCredentialsSent shows that no object has failed before it reached its server.
func (tr *tour) wantCredentialsSent(echoes []*echo) {
	for _, e := range echoes {
		heard := tr.secrets.find(e.heard.String())
		for place := range tr.secrets.values {
			if strings.HasPrefix(place, e.Name+": ") && heard[place] == "" {
				tr.t.Errorf("%q was never sent", place)
			}
		}
	}
}

// withoutSpec leaves out what the test has written, which can be a URL with a password.
func withoutSpec(live *unstructured.Unstructured) string {
	delete(live.Object, "spec")
	live.SetManagedFields(nil)
	return toJSON(live)
}

// recordStatuses collects every version of every object, since a status may show a value only for a moment.
func (tr *tour) recordStatuses() *transcript {
	history := &transcript{}
	for _, list := range ourKinds(tr.t) {
		// Without a version, the server waits seconds for its cache to catch up.
		fromAnywhere := &client.ListOptions{Namespace: tr.Namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
		changes, err := env.Client.Watch(tr.t.Context(), list, fromAnywhere)
		check(tr.t, err)
		go func() {
			for change := range changes.ResultChan() {
				if live, is := change.Object.(*unstructured.Unstructured); is {
					history.add(withoutSpec(live))
				}
			}
		}()
	}
	return history
}

func (tr *tour) currentStatuses() string {
	var all transcript
	for _, list := range ourKinds(tr.t) {
		check(tr.t, env.Client.List(tr.t.Context(), list))
		for _, live := range list.Items {
			all.add(withoutSpec(&live))
		}
	}
	return all.String()
}

// contentOf joins the names and contents of all files below a folder, and unpacks the compressed ones.
func contentOf(t *testing.T, folder string) string {
	var all transcript
	check(t, filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = os.ReadFile(name)
		}
		if unpacked, notGzip := gzip.NewReader(bytes.NewReader(content)); notGzip == nil {
			// A file that is being written gives what it has so far.
			content, _ = io.ReadAll(unpacked)
		}
		all.add(name + "\n" + string(content))
		// The controllers are still at work.
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return all.String()
}
