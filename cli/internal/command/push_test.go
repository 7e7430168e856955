package command

import (
	"archive/tar"
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"fairlead.dev/cli/internal/installation"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/testing/testregistry"
)

// imageArchive has two platforms for each name.
func imageArchive(t *testing.T, names []string) ([]byte, map[string]v1.Hash) {
	t.Helper()
	dir, digests := t.TempDir(), map[string]v1.Hash{}
	store, err := layout.Write(dir, empty.Index)
	check(t, err)
	for _, image := range names {
		index, err := random.Index(100, 1, 2)
		check(t, err)
		check(t, store.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": "localhost/fairlead/" + image})))
		digests[image], err = index.Digest()
		check(t, err)
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	check(t, writer.AddFS(os.DirFS(dir)))
	check(t, writer.Close())
	return archive.Bytes(), digests
}

func TestPushImages(t *testing.T) {
	const password = "a-registry-password"
	dir := t.TempDir()
	write := func(name string, content []byte) string {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	t.Setenv("DOCKER_CONFIG", dir)
	write("config.json", []byte("{}"))
	push := func(line string) string {
		var output bytes.Buffer
		s := session.New(strings.NewReader(""), &output, &output)
		root := New(s)
		root.SetArgs(strings.Fields("push-images " + line))
		s.Finish(root.ExecuteContext(t.Context()))
		if strings.Contains(output.String(), password) {
			t.Errorf("the password is in %q", &output)
		}
		return output.String()
	}
	start := func(options testregistry.Options) *testregistry.Registry {
		registry, err := testregistry.Start(t.Context(), options)
		check(t, err)
		t.Cleanup(registry.Close)
		return registry
	}
	secure, plain := start(testregistry.Options{Username: "me", Password: password, TLS: true}), start(testregistry.Options{})
	archive, digests := imageArchive(t, installation.Images())
	file := write("images.tar", archive)
	to := " --ca-file " + write("ca.pem", secure.CA) + " --registry " + secure.Host
	login := " --username me --password-file " + write("password", []byte(password+"\n"))

	t.Run("bad input pushes nothing", func(t *testing.T) {
		other, _ := imageArchive(t, append(installation.Images()[1:], "helm-controller:v0.0.0-other"))
		for line, want := range map[string]string{
			to:                        "name the file",
			file:                      "--registry must be",
			file + " --registry team": "--registry must be",
			file + " --registry https://" + secure.Host:               "--registry must be",
			file + " --registry me:" + password + "@" + secure.Host:   "--registry must be",
			file + to + " --username me":                              "together with --password-file",
			file + to + " --username me --password-file " + password:  "does not name a readable file",
			file + to + " --ca-file " + write("not.pem", []byte("x")): "no PEM certificate",
			file + to: "docker login",
			file + login + " --registry " + secure.Host:                                                      "certificate",
			file + login + " --registry " + plain.Host:                                                       "--plain-http",
			write("other.tar", other) + to + login:                                                           "helm-controller:v0.0.0-other",
			write("text.tar", []byte("not found")) + to + login:                                              "not a release's images.tar",
			write("short.tar", archive[:len(archive)/2]) + to + login:                                        "short.tar: it is ",
			write("changed.tar", bytes.Replace(archive, []byte("rootfs"), []byte("ROOTFS"), 1)) + to + login: "damaged",
		} {
			wantText(t, push(line), want)
		}
		if n := secure.Count("PUT") + plain.Count("/v2"); n > 0 {
			t.Errorf("%d requests got through", n)
		}
	})

	t.Run("every platform arrives", func(t *testing.T) {
		arrives := func(registry *testregistry.Registry, folder, line string) {
			output := push(line + "/" + folder + "/")
			for image, digest := range digests {
				tag, err := name.NewTag(registry.Host + "/" + folder + "/" + image)
				check(t, err)
				wantText(t, output, tag.String()+"@sha256:"+digest.Hex[:8])
				index, err := remote.Index(tag, registry.ClientOptions(t.Context())...)
				check(t, err)
				check(t, validate.Index(index))
			}
		}
		arrives(secure, "flags", file+login+to)
		arrives(plain, "plain", file+" --plain-http --registry "+plain.Host)
		write("config.json", secure.DockerConfig())
		arrives(secure, "docker", file+to)
	})

	t.Run("a registry that fails", func(t *testing.T) {
		secure.Intercept(func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
			if _, given, _ := r.BasicAuth(); given != "" && r.Method != http.MethodHead {
				http.Error(w, "no room for "+given, http.StatusBadRequest)
				return
			}
			registry.ServeHTTP(w, r)
		})
		wantText(t, push(file+login+to+"/full"), "no room for")
		plain.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
		wantText(t, push(file+" --timeout 300ms --plain-http --registry "+plain.Host), "raise --timeout")
	})
}
