package main

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/go-cmp/cmp"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
	"fairlead.dev/internal/testing/testregistry"
)

func TestOCIReferencePicksTheManifest(t *testing.T) {
	t.Parallel()
	registry, team := newOCIRegistry(t, testregistry.Options{}), newTenant(t)
	revisions := map[string]string{}
	for _, tag := range []string{"latest", "1.9.0", "v1.10.0", "2.0.0_build.5", "3.0.0-rc.1", "3.0.0-test.1", "20260101"} {
		revisions[tag] = registry.push(tag, files{"tag": tag})
	}
	pinned := manifestDigest(revisions["1.9.0"])
	for i, c := range []struct {
		reason        string
		ref           *sourcev1.OCIReference
		tag, revision string
	}{
		{"no ref means latest", nil, "latest", revisions["latest"]},
		{"a + in a tag stands for Helm's _", &sourcev1.OCIReference{Tag: "2.0.0+build.5"}, "2.0.0_build.5", revisions["2.0.0_build.5"]},
		{"versions compare as numbers, and semver beats tag", &sourcev1.OCIReference{SemVer: "1.x", Tag: "latest"}, "v1.10.0", revisions["v1.10.0"]},
		{"neither a date nor a prerelease is the highest release", &sourcev1.OCIReference{SemVer: "*"}, "2.0.0_build.5", revisions["2.0.0_build.5"]},
		{"the filter comes before the range", &sourcev1.OCIReference{SemVer: ">=0.0.0-0", SemVerFilter: "-rc"}, "3.0.0-rc.1", revisions["3.0.0-rc.1"]},
		{"a digest beats all", &sourcev1.OCIReference{Digest: pinned, SemVer: "*", Tag: "latest"}, "1.9.0", pinned},
	} {
		t.Run(c.reason, func(t *testing.T) {
			tenant{t, team.namespace}.oci(fmt.Sprint("case", i), registry.spec(c.ref)).readyAt(c.revision).serves(files{"tag": c.tag})
		})
	}
}

func TestOCIPullsOnlyWhenTheDigestMoves(t *testing.T) {
	t.Parallel()
	registry := newOCIRegistry(t, testregistry.Options{})
	first := registry.push("latest", files{"a": "1"})
	wanted := registry.spec(nil)
	wanted.Interval.Duration = 100 * time.Millisecond
	source := newTenant(t).oci("app", wanted).readyAt(first)
	source.staysQuiet(func() int { return registry.Count("HEAD /v2/team/app/manifests/latest") })
	if gets := registry.Count("GET "); gets != 4 {
		t.Errorf("%d GET requests, want one ping each of the push and the pull, a manifest and a layer", gets)
	}

	source.patch(`{"spec":{"ref":{"tag":"absent"}}}`).fails("OCIArtifactPullFailed", "team/app:absent: not found").serves(files{"a": "1"})
	alias := registry.push("alias", files{"a": "1"})
	source.patch(`{"spec":{"ref":{"tag":"alias"}}}`).readyAt(alias)
	registry.wantPulls(1)

	source.readyAt(registry.push("alias", files{"a": "2"})).serves(files{"a": "2"})
	registry.wantPulls(2)
	path := source.artifact().Path
	source.remove()
	if _, err := os.Stat(filepath.Join(storagePath, path)); !os.IsNotExist(err) {
		t.Errorf("the artifact outlived its object: %v", err)
	}
}

func TestOCILayersAreSelectedCopiedAndFiltered(t *testing.T) {
	t.Parallel()
	registry := newOCIRegistry(t, testregistry.Options{})
	chart := testenv.Tarball(t, files{"chart/Chart.yaml": "name: x", "chart/logo.png": "png"})
	revision := registry.pushLayers("latest", map[string]string{"org.opencontainers.image.revision": "main@sha1:abc", "huge": strings.Repeat("x", 2<<20)},
		testregistry.Layer{MediaType: contentLayerType, Content: testenv.Tarball(t, files{"a.yaml": "a", "b.txt": "b", "c.png": "c"})},
		testregistry.Layer{MediaType: "application/x-chart", Content: chart})
	source := newTenant(t).oci("app", registry.spec(nil)).readyAt(revision).serves(files{"a.yaml": "a", "b.txt": "b"})
	if diff := cmp.Diff(map[string]string{"org.opencontainers.image.revision": "main@sha1:abc"}, source.artifact().Metadata); diff != "" {
		t.Errorf("metadata (-want +got):\n%.500s", diff)
	}
	source.patch(`{"spec":{"ignore":"*.txt"}}`).serves(files{"a.yaml": "a", "c.png": "c"})
	source.patch(`{"spec":{"ignore":null,"layerSelector":{"mediaType":"application/x-chart"}}}`).serves(files{"chart/Chart.yaml": "name: x"})
	source.patch(`{"spec":{"layerSelector":{"operation":"copy"}}}`).ready()
	if want := fmt.Sprintf("sha256:%x", sha256.Sum256(chart)); source.artifact().Digest != want {
		t.Errorf("the copy has the digest %s, and the layer %s", source.artifact().Digest, want)
	}
	source.patch(`{"spec":{"layerSelector":{"mediaType":"text/absent"}}}`).
		fails("OCIArtifactLayerOperationFailed", "no layer of type text/absent, only of "+contentLayerType+", application/x-chart").
		serves(files{"chart/Chart.yaml": "name: x", "chart/logo.png": "png"})
}

// tarOfHeaders gives each regular file its name as content.
func tarOfHeaders(t *testing.T, headers ...tar.Header) []byte {
	t.Helper()
	var packed bytes.Buffer
	tarball := tar.NewWriter(&packed)
	for _, header := range headers {
		content := header.Name
		if header.Typeflag != 0 {
			content = ""
		}
		header.Size = int64(len(content))
		check(t, tarball.WriteHeader(&header))
		_, err := tarball.Write([]byte(content))
		check(t, err)
	}
	check(t, tarball.Close())
	return packed.Bytes()
}

func TestOCILinksStayInsideTheLayer(t *testing.T) {
	t.Parallel()
	registry := newOCIRegistry(t, testregistry.Options{})
	registry.pushLayers("latest", nil, testregistry.Layer{MediaType: "application/x-tar", Content: tarOfHeaders(t,
		tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./base/a"}, tar.Header{Name: "/rooted"},
		tar.Header{Name: "soft", Typeflag: tar.TypeSymlink, Linkname: "base"},
		tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "./base/a"},
		tar.Header{Name: "out", Typeflag: tar.TypeSymlink, Linkname: "../elsewhere"},
		tar.Header{Name: "pipe", Typeflag: tar.TypeFifo})})
	newTenant(t).oci("app", registry.spec(nil)).serves(files{
		"base/a": "./base/a", "soft/a": "./base/a", "hard": "./base/a", "rooted": "/rooted", "out": "broken: it points outside the repository",
	})
}

func TestOCIBadLayersLeaveTheLastArtifact(t *testing.T) {
	t.Parallel()
	registry := newOCIRegistry(t, testregistry.Options{})
	good := files{"a": "good"}
	revision := registry.push("latest", good)
	source := newTenant(t).oci("app", registry.spec(nil)).readyAt(revision)
	noise := make([]byte, 3<<20)
	_, _ = rand.Read(noise)
	many := files{}
	for i := range 501 {
		many[fmt.Sprint(i)] = ""
	}
	const layerFailed = "OCIArtifactLayerOperationFailed"
	for _, c := range []struct {
		why           string
		layer         []byte
		reason, cause string
	}{
		{"text is no archive", []byte("kind: ConfigMap"), layerFailed, "not a whole tar"},
		{"an empty layer is no empty folder", nil, layerFailed, "it is empty"},
		{"half an archive is not a smaller one", tarOfHeaders(t, tar.Header{Name: "a"}, tar.Header{Name: "b"})[:1100], layerFailed, "unexpected EOF"},
		{"a name may not climb", tarOfHeaders(t, tar.Header{Name: "a/../../b"}), layerFailed, `has a ".." part`},
		{"nothing is written through a link", tarOfHeaders(t, tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: ".."}, tar.Header{Name: "a/b"}), layerFailed, "both a file and a folder"},
		{"a large layer is not downloaded", noise, layerFailed, "(--max-fetch-bytes)"},
		{"ignored files count while unpacking", testenv.Tarball(t, files{"bomb.png": strings.Repeat("0", 3<<20)}), layerFailed, "unpacks to more than"},
		{"the artifact's size has its limit", testenv.Tarball(t, files{"big": strings.Repeat("0", 1<<20+1)}), meta.ArtifactFailedReason, "--max-artifact-bytes"},
		{"so has its number of files", testenv.Tarball(t, many), meta.ArtifactFailedReason, "--max-artifact-files"},
	} {
		t.Log(c.why)
		registry.pushLayers("latest", nil, testregistry.Layer{MediaType: contentLayerType, Content: c.layer})
		source.reconcile().fails(c.reason, c.cause).serves(good)
	}

	registry.push("latest", files{"a": "next"})
	registry.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.Contains(r.URL.Path, "/blobs/") {
			next.ServeHTTP(w, r)
			return
		}
		_, _ = w.Write(testenv.Tarball(t, files{"a": "evil"}))
	})
	source.reconcile().fails("OCIArtifactPullFailed", "does not have the size and digest").serves(good)
	registry.Intercept(nil)
	source.reconcile().ready().serves(files{"a": "next"})
}

func TestOCIMistakesInTheSpecStall(t *testing.T) {
	t.Parallel()
	registry, team := newOCIRegistry(t, testregistry.Options{}), newTenant(t)
	for i, c := range []struct {
		wanted ociSpec
		cause  string
	}{
		{ociSpec{URL: "oci://" + registry.Host + "/team/app:1.0.0"}, "must not hold a tag"},
		{ociSpec{URL: "oci://user:url-password@" + registry.Host + "/team/app"}, "or credentials"},
		{ociSpec{URL: "oci://" + registry.Host + "/team/../app"}, "relative part"},
		{registry.spec(&sourcev1.OCIReference{Tag: "a/b"}), `"a/b" is not a tag`},
		{registry.spec(&sourcev1.OCIReference{Digest: "abc"}), `"abc" is not a digest`},
		{registry.spec(&sourcev1.OCIReference{SemVer: "newest"}), "is not a version range"},
		{registry.spec(&sourcev1.OCIReference{SemVer: "*", SemVerFilter: "("}), "is not a regular expression"},
	} {
		team.oci(fmt.Sprint("case", i), c.wanted).fails("InvalidSpec", c.cause).is(meta.StalledCondition).hides("url-password")
	}
	if count := registry.Count(""); count > 0 {
		t.Errorf("the registry got %d requests", count)
	}
}

func TestOCISuspensionHoldsTheArtifactEvenIfItIsLost(t *testing.T) {
	t.Parallel()
	registry := newOCIRegistry(t, testregistry.Options{})
	first := registry.push("latest", files{"a": "1"})
	source := newTenant(t).oci("app", registry.spec(nil)).readyAt(first).annotate(core.SuspendAnnotation, "freeze").is(core.SuspendedCondition)
	second := registry.push("latest", files{"a": "2"})
	source.annotate(core.ReconcileAnnotation, "now")
	check(t, os.Remove(filepath.Join(storagePath, source.artifact().Path)))
	source.serves(files{"a": "1"}).annotate(core.SuspendAnnotation, "false").readyAt(second)

	// An object that cannot move on gets its last artifact back too.
	source.patch(`{"spec":{"ref":{"semver":"9.x"}}}`).fails("OCIArtifactPullFailed", `is a version in the range "9.x"`)
	check(t, os.Remove(filepath.Join(storagePath, source.artifact().Path)))
	source.reconcile().serves(files{"a": "2"})
}

func TestOCIRestartPullsNothingAgain(t *testing.T) {
	registry := newOCIRegistry(t, testregistry.Options{})
	revision := registry.push("latest", files{"a": "1"})
	source := newTenant(t).oci("app", registry.spec(nil)).readyAt(revision)
	restartController(t, func() {})
	source.reconcile().readyAt(revision).serves(files{"a": "1"})
	registry.wantPulls(1)
}
