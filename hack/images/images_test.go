package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"fairlead.dev/internal/testing/localcluster"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newOptions packs a small file in place of each controller.
func newOptions(t *testing.T) options {
	t.Helper()
	opts := options{tag: "v1.2.3", arch: "arm64", out: t.TempDir(), overlay: t.TempDir(), overlayBase: "../../manifests"}
	controllers, err := filepath.Glob("../../*-controller")
	check(t, err)
	for _, controller := range controllers {
		program := filepath.Join(t.TempDir(), filepath.Base(controller))
		check(t, os.WriteFile(program, []byte(filepath.Base(controller)), 0o600))
		opts.programs = append(opts.programs, program)
	}
	return opts
}

func filesOf(t *testing.T, image v1.Image) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	for archive := tar.NewReader(mutate.Extract(image)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		check(t, err)
		files["/"+header.Name], err = io.ReadAll(archive)
		check(t, err)
	}
}

func TestAnImageHoldsTheProgramRootsAndZonesAndIsNotRoot(t *testing.T) {
	t.Parallel()
	opts := newOptions(t)
	check(t, run(opts, io.Discard))
	tag, err := name.NewTag("localhost/fairlead/source-controller:v1.2.3")
	check(t, err)
	image, err := tarball.ImageFromPath(filepath.Join(opts.out, "source-controller.tar"), &tag)
	check(t, err)
	check(t, validate.Image(image))
	config, err := image.ConfigFile()
	check(t, err)
	if config.Config.User != "65532:65532" || config.Architecture != "arm64" {
		t.Errorf("the image is for user %q on %s", config.Config.User, config.Architecture)
	}
	files := filesOf(t, image)
	if got := string(files[config.Config.Entrypoint[0]]); got != "source-controller" {
		t.Errorf("the entrypoint holds %q", got)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(files["/etc/ssl/certs/ca-certificates.crt"]) {
		t.Error("there is no CA root")
	}
	_, err = time.LoadLocationFromTZData("Europe/Oslo", files["/usr/share/zoneinfo/Europe/Oslo"])
	check(t, err)
}

func TestTheSameProgramGivesTheSameArchive(t *testing.T) {
	t.Parallel()
	var archives [2][]byte
	for i := range archives {
		opts := newOptions(t)
		for _, program := range opts.programs {
			check(t, os.Chtimes(program, time.Time{}, time.Unix(int64(i)*1000, 0)))
		}
		check(t, run(opts, io.Discard))
		var err error
		archives[i], err = os.ReadFile(filepath.Join(opts.out, "source-controller.tar"))
		check(t, err)
	}
	if !bytes.Equal(archives[0], archives[1]) {
		t.Error("the archives differ")
	}
}

func TestTheOverlayPointsEveryControllerAtAPushedImage(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	opts := newOptions(t)
	opts.registry = server.Listener.Addr().String() + "/team/"
	check(t, run(opts, io.Discard))

	kustomize, err := localcluster.FindTool("kustomize")
	check(t, err)
	built, err := exec.Command(kustomize, "build", opts.overlay).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, built)
	}
	images := regexp.MustCompile(`(?m)^ +image: (\S+)$`).FindAllStringSubmatch(string(built), -1)
	if len(images) != len(opts.programs) {
		t.Fatalf("the overlay names %v, want an image for each of %v", images, opts.programs)
	}
	for _, match := range images {
		if !strings.HasPrefix(match[1], opts.registry) {
			t.Fatalf("%s is not in the registry", match[1])
		}
		digest, err := name.NewDigest(match[1])
		check(t, err)
		image, err := remote.Image(digest)
		check(t, err)
		check(t, validate.Image(image))
	}
}
