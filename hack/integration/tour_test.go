package integration

import (
	"cmp"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"text/template"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"fairlead.dev/internal/testing/testenv"
)

// tour is one namespace with objects of every kind, which log in, decrypt and sign with planted values.
// Its exported fields serve the templates in testdata/.
type tour struct {
	*testenv.Space
	*servers
	Keys keys
	// TokenKubeconfig and KeyKubeconfig lead to the test's own API server, whose address is Server.
	TokenKubeconfig, KeyKubeconfig, Server string

	t          *testing.T
	folder     string
	secrets    *planted
	controller *installation
}

// prepareTour fills the repository, and declares nothing yet.
func prepareTour(t *testing.T, wanted settings) *tour {
	tr := &tour{t: t, Space: env.Space(t), secrets: newPlanted(), Server: env.Config.Host, folder: cmp.Or(wanted.tour, "testdata/tour")}
	tr.Keys = makeKeys(t, tr.secrets)
	tr.servers = startServers(t, tr.secrets, tr.Keys.SSHPublic)
	tr.grantRights()
	tr.commit(tr.folder + "/repository")

	roots := filepath.Join(t.TempDir(), "roots.pem")
	check(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tr.Git.Certificate().Raw}), 0o600))
	wanted.variables = []string{"SSL_CERT_FILE=" + roots}
	tr.controller = install(t, wanted)
	for name, token := range tr.controller.tokens {
		tr.secrets.jwt("own token of "+name, token)
	}
	return tr
}

func (tr *tour) grantRights() {
	tr.apply(tr.folder+"/accounts.yaml", tr)
	env.AwaitAccess(tr.t, tr.Namespace, "default", authorizationv1.ResourceAttributes{Verb: "create", Resource: "secrets", Namespace: tr.Namespace}, true)
	env.AwaitAccess(tr.t, tr.Namespace, "remote", authorizationv1.ResourceAttributes{Verb: "create", Resource: "secrets"}, true)

	byToken, err := env.Cluster.ServiceAccountConfig(tr.t.Context(), tr.Namespace, "remote")
	check(tr.t, err)
	tr.secrets.jwt("kubeconfig token", byToken.BearerToken)
	tr.TokenKubeconfig = kubeconfig(object{"server": tr.Server, "certificate-authority-data": byToken.CAData}, object{"token": byToken.BearerToken})

	byKey, err := env.Cluster.UserConfig("remote", "system:masters")
	check(tr.t, err)
	tr.secrets.key("kubeconfig key", string(byKey.KeyData), 1)
	tr.KeyKubeconfig = kubeconfig(object{"server": tr.Server, "certificate-authority-data": byKey.CAData},
		object{"client-certificate-data": byKey.CertData, "client-key-data": byKey.KeyData})
}

type object = map[string]any

func kubeconfig(cluster, user object) string {
	return toJSON(object{
		"apiVersion": "v1", "kind": "Config", "clusters": []object{{"name": "c", "cluster": cluster}}, "users": []object{{"name": "u", "user": user}},
		"contexts": []object{{"name": "only", "context": object{"cluster": "c", "user": "u"}}},
	})
}

func toJSON(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// render fills a template whose actions stand between << and >>, since Helm has the braces.
func (tr *tour) render(file string, data any) string {
	tr.t.Helper()
	parsed, err := template.New(file).Delims("<<", ">>").Funcs(template.FuncMap{
		"plant": tr.secrets.value, "quote": strconv.Quote, "json": toJSON, "kubeconfig": kubeconfig, "fields": strings.Fields,
		"dict": func(pairs ...string) object {
			made := object{}
			for i := 0; i < len(pairs); i += 2 {
				made[pairs[i]] = pairs[i+1]
			}
			return made
		},
	}).Parse(readFile(tr.t, file))
	check(tr.t, err)
	var text strings.Builder
	check(tr.t, parsed.Execute(&text, data))
	return text.String()
}

// commit adds a folder of templates to the repository. It encrypts the fields named password in a *.sops.* file,
// and all of a *.sealed.* file.
func (tr *tour) commit(folder string) {
	check(tr.t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		check(tr.t, tr.Repository.Write(map[string]string{name: tr.render(filepath.Join(folder, name), tr)}))
		encrypt := []string{"encrypt", "--in-place", "--age=" + tr.Keys.AgeRecipient}
		if strings.Contains(name, ".sops.") {
			run(tr.t, tr.Repository.WorkTree, "sops", append(encrypt, "--encrypted-regex=^password$", name)...)
		} else if strings.Contains(name, ".sealed.") {
			run(tr.t, tr.Repository.WorkTree, "sops", append(encrypt, "--input-type=binary", "--output-type=binary", name)...)
		}
		return nil
	}))
	_, err := tr.Repository.Commit("Add " + folder)
	check(tr.t, err)
}

// apply returns the objects of the file, as Kind/name.
func (tr *tour) apply(file string, data any) (refs []string) {
	tr.t.Helper()
	for manifest := range strings.SplitSeq(tr.render(file, data), "\n---\n") {
		var parsed unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(manifest), &parsed.Object); err != nil {
			tr.t.Fatalf("%v\n%s", err, manifest)
		}
		if parsed.Object == nil {
			continue
		}
		parsed.SetNamespace(tr.Namespace)
		tr.Apply(toJSON(parsed.Object))
		if strings.Contains(parsed.GetAPIVersion(), ".fairlead.dev/") {
			refs = append(refs, parsed.GetKind()+"/"+parsed.GetName())
		}
	}
	return refs
}

// await waits for a condition whose "<status> <reason>: <message>" holds the text.
func (tr *tour) await(ref, conditionType, text string) {
	tr.t.Helper()
	testenv.Eventually(tr.t, func() error {
		live := tr.Find(ref)
		if live == nil {
			return fmt.Errorf("%s does not exist", ref)
		}
		conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
		for _, entry := range conditions {
			c, _ := entry.(object)
			if c["type"] == conditionType && strings.Contains(fmt.Sprintf("%s %s: %s", c["status"], c["reason"], c["message"]), text) {
				return nil
			}
		}
		return fmt.Errorf("%s lacks %s with %q: %s", ref, conditionType, text, toJSON(conditions))
	})
}

// awaitPlan returns the id of a plan that waits and changes the field.
func (tr *tour) awaitPlan(ref, field string) (id string) {
	tr.t.Helper()
	testenv.Eventually(tr.t, func() error {
		status, _ := tr.Live(ref).Object["status"].(object)
		plan, _ := status["plan"].(object)
		if id, _ = plan["id"].(string); plan["approved"] == true || !strings.Contains(toJSON(plan), field) {
			return fmt.Errorf("%s has no plan for %s: %s", ref, field, toJSON(status))
		}
		return nil
	})
	return id
}

// gated are the objects in Manual mode.
var gated = []string{"Kustomization/app", "HelmRelease/from-git"}

// deploy declares everything and waits until it works. It returns the objects, as Kind/name.
func (tr *tour) deploy() []string {
	tr.apply(tr.folder+"/secrets.yaml", tr)
	refs := tr.apply(tr.folder+"/objects.yaml", tr)
	for _, ref := range gated {
		tr.Annotate(ref, "fairlead.dev/approve", tr.awaitPlan(ref, "password"))
	}
	for _, ref := range refs {
		tr.await(ref, "Ready", "True")
	}
	for _, automation := range []string{"signs-with-pgp", "signs-with-ssh"} {
		tr.await("ImageUpdateAutomation/"+automation, "Ready", "True")
		if commit, err := tr.Repository.Git("--git-dir", tr.Repository.Bare, "cat-file", "commit", automation); err != nil || !strings.Contains(commit, "gpgsig") {
			tr.t.Fatalf("%s has pushed no signed commit: %v\n%s", automation, err, commit)
		}
	}
	tr.await("Provider/chat", "Delivered", "True")
	tr.sendWebhook(tr.secrets.value("Receiver token"), http.StatusOK)
	return refs
}

// sendWebhook returns the answer.
func (tr *tour) sendWebhook(token string, wantCode int) string {
	tr.t.Helper()
	request, err := http.NewRequestWithContext(tr.t.Context(), http.MethodPost, "http://"+tr.controller.webhookAddr+tr.Field("Receiver/pushes", "status.webhookPath"), nil)
	check(tr.t, err)
	request.Header.Set("X-Gitlab-Token", token)
	response, err := http.DefaultClient.Do(request)
	check(tr.t, err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	check(tr.t, err)
	if response.StatusCode != wantCode {
		tr.t.Fatalf("the webhook was answered with %s: %s", response.Status, answer)
	}
	return string(answer)
}
