package artifact_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"path"
	"slices"
	"strings"
	"testing"

	"fairlead.dev/internal/source/artifact"
)

var smallLimits = artifact.Limits{MaxBytes: 1000, MaxFiles: 100}

// readConfined returns nil for an archive that is refused.
func readConfined(t *testing.T, archive []byte) *artifact.Tree {
	tree, err := artifact.Read(bytes.NewReader(archive), smallLimits)
	if err != nil {
		return nil
	}
	names := tree.Files(".")
	if len(names) > smallLimits.MaxFiles {
		t.Errorf("it has %d files", len(names))
	}
	for _, name := range names {
		if path.IsAbs(name) || path.Clean(name) != name || slices.Contains(strings.Split(name, "/"), "..") {
			t.Errorf("the path %q is not confined", name)
		}
		content, err := tree.ReadFile(name)
		if int64(len(content)) > smallLimits.MaxBytes || (err == nil) != (tree.Stat(name).Kind == artifact.File) {
			t.Errorf("%q has %d bytes: %v", name, len(content), err)
		}
	}
	return tree
}

// The input is not compressed, or nearly every change to it would fail gzip's checksum.
func FuzzAnyTarFileStaysWithinTheLimits(f *testing.F) {
	for _, members := range [][]member{{file("a/b", "1"), symlink("c", "a")}, {file(strings.Repeat("long/", 40)+"f", "")}, {file("../a", "")}} {
		unzipped, err := gzip.NewReader(bytes.NewReader(pack(f, members...)))
		if err != nil {
			f.Fatal(err)
		}
		plain, _ := io.ReadAll(unzipped)
		f.Add(plain)
	}
	f.Fuzz(func(t *testing.T, plain []byte) {
		var archive bytes.Buffer
		zipped, _ := gzip.NewWriterLevel(&archive, gzip.NoCompression)
		_, _ = zipped.Write(plain)
		_ = zipped.Close()
		readConfined(t, archive.Bytes())
	})
}

func FuzzNoNameOrLinkLeadsOutside(f *testing.F) {
	f.Add("a/f", "b", "a", "c", "b/f")
	f.Add("a/f", "a/up", "..", "h", "a/up/../f")
	f.Add("./a//f", "b", "/a/f", "a/../c", "../a/f")
	f.Fuzz(func(t *testing.T, name, link, target, hard, hardTarget string) {
		members := []member{file(name, "inside"), symlink(link, target), {header: tar.Header{Name: hard, Typeflag: tar.TypeLink, Linkname: hardTarget}}}
		for _, m := range members {
			if tar.NewWriter(io.Discard).WriteHeader(&m.header) != nil {
				return
			}
		}
		tree := readConfined(t, pack(t, members...))
		if tree == nil {
			return
		}
		if content, err := tree.ReadFile(name); string(content) != "inside" {
			t.Errorf("%q holds %q: %v", name, content, err)
		}
		if path.IsAbs(target) && tree.Stat(link).Kind != artifact.BrokenLink {
			t.Errorf("the link to %q was followed", target)
		}
	})
}
