package testenv

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/source/artifact"
)

// ArtifactServer serves artifacts as source-controller does, for tests of the
// controllers that consume them.
type ArtifactServer struct {
	server *httptest.Server
	files  sync.Map
	kept   sync.Map
}

// StartArtifactServer returns a server that lasts as long as the test.
func StartArtifactServer(t testing.TB) *ArtifactServer {
	s := &ArtifactServer{}
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stored, found := s.files.Load(strings.TrimPrefix(r.URL.Path, "/"))
		if !found {
			http.NotFound(w, r)
			return
		}
		for name := range strings.SplitSeq(r.Header.Get(artifact.KeepHeader), ",") {
			s.kept.Store(name, true)
		}
		content, _ := stored.([]byte)
		_, _ = w.Write(content)
	}))
	t.Cleanup(s.server.Close)
	return s
}

// Serve publishes content, and returns what a source's status would say of it.
func (s *ArtifactServer) Serve(revision string, content []byte) *core.Artifact {
	sum := fmt.Sprintf("%x", sha256.Sum256(content))
	path := sum + ".tar.gz"
	s.files.Store(path, content)
	return &core.Artifact{Path: path, URL: s.server.URL + "/" + path, Revision: revision, Digest: "sha256:" + sum, LastUpdateTime: metav1.Now()}
}

// Replace serves other content in an artifact's place, as a corrupt store would.
func (s *ArtifactServer) Replace(served *core.Artifact, content []byte) {
	s.files.Store(served.Path, content)
}

// Kept reports whether a consumer has asked that an artifact be kept.
func (s *ArtifactServer) Kept(served core.Artifact) bool {
	_, asked := s.kept.Load(served.Path)
	return asked
}

// Lose stops serving an artifact.
func (s *ArtifactServer) Lose(served core.Artifact) { s.files.Delete(served.Path) }

// Tarball packs files by path.
func Tarball(t testing.TB, files map[string]string) []byte {
	t.Helper()
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(files)) {
		errs = append(errs, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name]))}))
		_, err := archive.Write([]byte(files[name]))
		errs = append(errs, err)
	}
	if err := errors.Join(append(errs, archive.Close(), zipper.Close())...); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}
