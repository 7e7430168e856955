package render_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/redact"
)

// base64Decryptor opens files in the shape of SOPS whose cipher is base64.
type base64Decryptor struct{ key string }

var (
	errWrongKey  = errors.New("wrong key")
	sealedValue  = regexp.MustCompile(`ENC\[AES256_GCM,data:([^,]*),[^\]]*\]`)
	sopsMetadata = regexp.MustCompile(`(?m)^(sops:\n  |sops_)mac.*\n`)
	sopsBlock    = "sops:\n  mac: " + seal("mac") + "\n"
)

func seal(value string) string {
	return "ENC[AES256_GCM,data:" + base64.StdEncoding.EncodeToString([]byte(value)) + ",iv:AA==,tag:AA==,type:str]"
}

func (d base64Decryptor) CacheKey() string { return d.key }

func (d base64Decryptor) Decrypt(_ context.Context, _ string, content []byte, secrets *redact.Set) ([]byte, error) {
	plain := sealedValue.ReplaceAllFunc(sopsMetadata.ReplaceAll(content, nil), func(sealed []byte) []byte {
		value, _ := base64.StdEncoding.DecodeString(string(sealedValue.FindSubmatch(sealed)[1]))
		secrets.Add(string(value))
		return value
	})
	if d.key == "wrong" {
		return nil, fmt.Errorf("%w near %s", errWrongKey, plain)
	}
	return plain, nil
}

func TestEncryptedFilesAreOpenedOrRefused(t *testing.T) {
	t.Parallel()
	const (
		disabled = "{fairlead.dev/decrypt: disabled}"
		refused  = "it is encrypted with SOPS"
	)
	sealedMap := configMap("a") + "  x: " + seal("plain") + "\n" + sopsBlock
	keptMap := configMap("b\n  labels: "+disabled) + "  x: " + seal("kept") + "\n" + sopsBlock
	dotenv := "A=" + seal("plain") + "\nsops_mac=" + seal("mac") + "\n"
	for _, test := range []struct {
		reason        string
		source        files
		with, without string
	}{
		{"A scanned manifest is opened.", files{"a.yaml": sealedMap}, `"x":"plain"},"kind"`, "a.yaml: " + refused + ": set spec.decryption"},
		{"Line ends do not matter.", files{"a.yaml": "\ufeff" + strings.ReplaceAll(sealedMap, "\n", "\r\n")}, `"x":"plain"`, refused},
		{"A Component's dotenv file is opened.", files{"kustomization.yaml": "components: [c]", "c/kustomization.yaml": component + "configMapGenerator: [{name: g, envs: [e]}]", "c/e": dotenv}, `"data":{"A":"plain"}`, "c/e: " + refused},
		{"A base and its patch are opened, then merged.", files{
			"kustomization.yaml": "resources: [b]\npatches: [{path: p}]", "p": secret("stringData:\n  b: "+seal("two")) + sopsBlock,
			"b/kustomization.yaml": "resources: [s]", "b/s": secret("stringData:\n  a: "+seal("one")) + sopsBlock,
		}, `"stringData":{"a":"one","b":"two"}`, "b/s: " + refused},
		{"The directive keeps an object as it is.", files{"a.yaml": keptMap}, seal("kept"), `"sops":{"mac"`},
		{"It covers only its own document.", files{"a.yaml": sealedMap + "---\n" + keptMap}, seal("kept"), refused},
		{"It works on a generator.", files{"kustomization.yaml": "configMapGenerator: [{name: g, files: [e], options: {labels: " + disabled + "}}]", "e": dotenv}, "sops_mac", "sops_mac"},
		{"Another tool's encrypted file needs no key.", files{"a.yaml": configMap("a"), "values.yaml": "x: " + seal("x") + "\n" + sopsBlock}, `"name":"a"`, `"name":"a"`},
		{"A pasted value never leaves.", files{"a.yaml": configMap("a") + "  x: " + seal("x")}, "a.yaml: ConfigMap/a: " + refused, "set spec.decryption"},
		{"Nor does one in base64.", files{"a.yaml": secret("data: {a: " + base64.StdEncoding.EncodeToString([]byte(dotenv)) + "}")}, refused, refused},
		{"Nor does a leftover block.", files{"a.yaml": configMap("a") + "sops: {version: '3'}"}, refused, refused},
	} {
		for decryptor, want := range map[render.Decryptor]string{base64Decryptor{}: test.with, nil: test.without} {
			request := render.Request{Tree: test.source.tree(), Spec: &spec{}, Decryptor: decryptor}
			if got := dump(render.New(render.Options{}).Render(t.Context(), request)); !strings.Contains(got, want) {
				t.Errorf("%s With %#v got %s, want %s", test.reason, decryptor, got, want)
			}
		}
	}
}

func TestPlainTextIsServedOnlyToTheKeyThatOpenedIt(t *testing.T) {
	t.Parallel()
	renderer := render.New(render.Options{})
	request := render.Request{Tree: files{"a.yaml": configMap("a") + "  x: " + seal("hunter2") + "\n" + sopsBlock}.tree(), Spec: &spec{}, Decryptor: base64Decryptor{}}
	if _, err := renderer.Render(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	request.Decryptor = nil
	if _, err := renderer.Render(t.Context(), request); err == nil {
		t.Error("the build was served with no key")
	}
	request.Decryptor = base64Decryptor{key: "wrong"}
	if _, err := renderer.Render(t.Context(), request); !errors.Is(err, errWrongKey) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
