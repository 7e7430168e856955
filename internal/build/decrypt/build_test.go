package decrypt

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/build/substitute"
	"fairlead.dev/internal/source/artifact"
)

type files = map[string]string

const configMapManifest = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n    name: settings\ndata:\n    password: " + password + "\n"

// build renders the folder app.
func build(t *testing.T, renderer *render.Renderer, d render.Decryptor, source files) (*render.Result, error) {
	t.Helper()
	contents := map[string][]byte{}
	for name, content := range source {
		contents[name] = []byte(content)
	}
	return renderer.Render(t.Context(), render.Request{
		Tree: artifact.FromFiles(contents), Spec: &kustomizev1.KustomizationSpec{Path: "app"}, Decryptor: d,
	})
}

// entriesOf returns the plain entries of a build's only object.
func entriesOf(t *testing.T, result *render.Result) map[string]string {
	t.Helper()
	if len(result.Objects) != 1 {
		t.Fatalf("got %d objects", len(result.Objects))
	}
	content := result.Objects[0].Content().Object
	if content["sops"] != nil {
		t.Error("the object keeps its SOPS metadata")
	}
	entries := map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		found, _, _ := unstructured.NestedStringMap(content, field)
		for key, value := range found {
			if field == "data" && content["kind"] == "Secret" {
				value = string(must(base64.StdEncoding.DecodeString(value)))
			}
			entries[key] = value
		}
	}
	return entries
}

func TestBuildDecryptsWhatItReads(t *testing.T) {
	t.Parallel()
	key := newAgeKey()
	const (
		generator = "secretGenerator: [{name: database, envs: [a.env]}]\n"
		dotenv    = "# note\npassword=" + password + "\n"
	)
	env, secret := key.encrypt(t, "a.env", dotenv), key.encrypt(t, "a.yaml", secretManifest, onlyData)
	onlyPassword := files{"password": password}
	inputs := files{"a.yaml": "a: " + password + "\n", "a.json": "{\n\t\"a\": 1\n}\n", "a.ini": "[s]\na = 1\n", "a.env": dotenv, "a.bin": "\x00\xff"}
	generated := files{"app/kustomization.yaml": "secretGenerator: [{name: all, files: [a.yaml, a.json, a.ini, a.env, a.bin]}]\n"}
	for name, plain := range inputs {
		generated["app/"+name] = key.encrypt(t, name, plain)
	}
	for _, tc := range []struct {
		reason       string
		source, want files
	}{
		{"a dotenv file feeds a generator in a base", files{
			"app/kustomization.yaml": "resources: [../base]\n", "base/kustomization.yaml": generator, "base/a.env": env,
		}, onlyPassword},
		{"or in a Component", files{
			"app/kustomization.yaml":  "components: [../part]\n",
			"part/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n" + generator, "part/a.env": env,
		}, onlyPassword},
		{"it may be encrypted as a whole", files{
			"app/kustomization.yaml": generator, "app/a.env": key.encrypt(t, "a.bin", dotenv),
		}, onlyPassword},
		{"a Secret and its patch are decrypted, then merged", files{
			"app/kustomization.yaml":  "resources: [../base]\npatches: [{path: patch.yaml}]\n",
			"app/patch.yaml":          key.encrypt(t, "a.yaml", strings.Replace(secretManifest, "password: ", "token: x-", 1), onlyData),
			"base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": secret,
		}, files{"password": password, "token": "x-" + password}},
		{"the MAC is verified before kustomize renames the object", files{
			"app/kustomization.yaml": "resources: [a.yaml]\nnamePrefix: x-\nnamespace: team\n", "app/a.yaml": secret,
		}, onlyPassword},
		{"any kind may be encrypted, down to its kind", files{"app/a.yaml": key.encrypt(t, "a.yaml", configMapManifest)}, onlyPassword},
		{"generators take every format", generated, inputs},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			t.Parallel()
			result, err := build(t, render.New(render.Options{}), key.decryptor(), tc.source)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tc.want, entriesOf(t, result)); diff != "" {
				t.Error(diff)
			}
			if strings.Contains(result.Secrets.Text(password), password) {
				t.Error("the password is not masked")
			}
		})
	}
}

func TestBuildNeverYieldsCiphertext(t *testing.T) {
	t.Parallel()
	key := newAgeKey()
	encrypted := key.encrypt(t, "a.yaml", configMapManifest, onlyData)
	// A build with the right key fills the cache first.
	renderer := render.New(render.Options{})
	if _, err := build(t, renderer, key.decryptor(), files{"app/a.yaml": encrypted}); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		reason        string
		decryptor     render.Decryptor
		content, want string
	}{
		{"decryption is not configured", nil, encrypted, "is encrypted"},
		{"the key is another", newAgeKey().decryptor(), encrypted, key.public()},
		{"the file was edited", key.decryptor(), strings.Replace(encrypted, "settings", "other", 1), "spec.decryption.ignoreMAC"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			t.Parallel()
			_, err := build(t, renderer, tc.decryptor, files{"app/a.yaml": tc.content})
			wantError(t, err, "app/a.yaml", tc.want)
		})
	}
}

func TestBuildErrorQuotesNoDecryptedValue(t *testing.T) {
	t.Parallel()
	key := newAgeKey()
	_, err := build(t, render.New(render.Options{}), key.decryptor(), files{
		"app/kustomization.yaml": "secretGenerator: [{name: a, envs: [a.env]}]\n",
		"app/a.env":              key.encrypt(t, "a.bin", "A="+password+"\xff\n"),
	})
	wantError(t, err, "app/a.env", "UTF-8")
	// Left to itself, kustomize would print the line as a list of bytes.
	if strings.Contains(err.Error(), "99 111 114 114") {
		t.Errorf("the error spells out the password: %v", err)
	}
}

func TestAPasswordThatLooksLikeAVariableIsNotNamed(t *testing.T) {
	t.Parallel()
	key := newAgeKey()
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: 'x${hunter2}y'}\n"
	generated := func(value string) files {
		return files{
			"app/kustomization.yaml": "configMapGenerator: [{name: a, files: [a.yaml]}]",
			"app/a.yaml":             key.encrypt(t, "a.yaml", "a: "+value+"\n"),
		}
	}
	for _, tc := range []struct {
		reason string
		source files
		want   string
	}{
		{"it is a whole value", files{"app/a.yaml": key.encrypt(t, "a.yaml", secret, onlyData)}, "stringData.a: the variable *** is not set"},
		{"it lies inside a generated file", generated("x${hunter2}"), "the variable *** is not set"},
		{"there it is no valid name", generated("x${hunter2-b}"), "the variable name *** is invalid"},
		{"a Secret that git holds in plain text hides no name", files{"app/a.yaml": secret}, `the variable "hunter2" is not set`},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			t.Parallel()
			result := must(build(t, render.New(render.Options{}), key.decryptor(), tc.source))
			_, err := substitute.Apply(t.Context(), result.Objects, nil, nil, result.Secrets)
			wantError(t, err, tc.want)
		})
	}
}
