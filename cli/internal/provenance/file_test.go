package provenance

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A real API server proxies to no loopback address, so a plain proxy stands in for it.
func TestFindsAnEncryptedFileThroughTheServiceProxyWithoutKeys(t *testing.T) {
	plain := filepath.Join(t.TempDir(), "secret.yaml")
	if err := os.WriteFile(plain, []byte("apiVersion: v1\nkind: Secret\nmetadata:\n  name: payment\nstringData:\n  key: value\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	recipient := must(age.GenerateX25519Identity()).Recipient().String()
	encrypted := must(exec.Command(must(localcluster.FindTool("sops")), "encrypt", "--age", recipient, "--encrypted-regex", "^stringData$", plain).Output())
	artifacts := testenv.StartArtifactServer(t)
	served := artifacts.Serve("main@sha1:1", testenv.Tarball(t, map[string]string{"app/keys.yaml": string(encrypted)}))

	behind := must(url.Parse(strings.TrimSuffix(served.URL, served.Path)))
	proxy := httptest.NewServer(http.StripPrefix("/api/v1/namespaces/fairlead-system/services/source-controller:80/proxy", httputil.NewSingleHostReverseProxy(behind)))
	defer proxy.Close()
	tracer := Tracer{Server: must(discovery.NewDiscoveryClientForConfig(&rest.Config{Host: proxy.URL})).RESTClient()}
	find := func() (string, error) {
		return tracer.builtFile(t.Context(), manifest.ID{Kind: "Secret", Namespace: "shop", Name: "payment"},
			&unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"path": "app"}}},
			&unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"artifact": map[string]any{
				"url": "http://source-controller.fairlead-system.svc/" + served.Path, "digest": served.Digest,
			}}}})
	}
	if file, err := find(); file != "app/keys.yaml" || err != nil {
		t.Errorf("got %q, %v; want app/keys.yaml", file, err)
	}
	artifacts.Replace(served, []byte("something else"))
	if _, err := find(); err == nil || !strings.Contains(err.Error(), "digest") {
		t.Errorf("a corrupt artifact gave %v", err)
	}
}
