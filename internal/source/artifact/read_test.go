package artifact_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fairlead.dev/internal/source/artifact"
)

type member struct {
	header  tar.Header
	content string
}

func file(name, content string) member {
	return member{tar.Header{Name: name, Typeflag: tar.TypeReg, Size: int64(len(content))}, content}
}

func symlink(name, target string) member {
	return member{header: tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}}
}

func pack(t testing.TB, members ...member) []byte {
	t.Helper()
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, m := range members {
		if err := archive.WriteHeader(&m.header); err != nil {
			t.Fatal(err)
		}
		if _, err := archive.Write([]byte(m.content)); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestTreeAnswersQuestionsAboutPaths(t *testing.T) {
	t.Parallel()
	tree := artifact.FromFiles(map[string][]byte{"a/b/c": []byte("1"), "a/d": nil, "a.txt": nil})
	for dir, want := range map[string][]string{
		"": {"a.txt", "a/b/c", "a/d"}, "./a/": {"a/b/c", "a/d"}, "a/d": {"a/d"}, "x": nil, "..": nil,
	} {
		if diff := cmp.Diff(want, tree.Files(dir)); diff != "" {
			t.Errorf("Files(%q): %s", dir, diff)
		}
	}
	if names, err := tree.ReadDir("a"); err != nil || strings.Join(names, " ") != "b d" {
		t.Errorf("ReadDir = %v, %v", names, err)
	}
	if !tree.IsDir(".") || tree.IsDir("a/d") || !tree.Exists("a/d") || tree.Exists("a/d/e") {
		t.Error("IsDir or Exists is wrong")
	}
	if _, err := tree.ReadFile("../a.txt"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a path above the root gave %v", err)
	}
	if tree.Digest() == artifact.FromFiles(map[string][]byte{"a/b/c": []byte("2"), "a/d": nil, "a.txt": nil}).Digest() {
		t.Error("the digest misses content")
	}
}

func TestLinksResolveOnlyInsideTheArchive(t *testing.T) {
	t.Parallel()
	marked := symlink("marked", "marked")
	marked.header.PAXRecords = map[string]string{"FAIRLEAD.brokenLink": "it points outside the repository"}
	tree, err := artifact.Read(bytes.NewReader(pack(t,
		symlink("early", "./real/deep/../f"), file("./real/f", "content"), file("real/deep/g", ""), symlink("dir", "real/deep"),
		symlink("through", "dir/../f"), member{header: tar.Header{Name: "x/hard", Typeflag: tar.TypeLink, Linkname: "real/f"}},
		symlink("out", "../real/f"), symlink("abs", "/real/f"), symlink("a", "b"), symlink("b", "a"),
		symlink("real/up", ".."), symlink("gone", "nothing"), marked,
	)), artifact.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ reason, path, want string }{
		{"A link may come before its target.", "early", "content"},
		{"After a link, .. is the parent of the target.", "through", "content"},
		{"A hard link is relative to the root.", "x/hard", "content"},
		{"A link cannot climb out.", "out", "out is a symlink that cannot be followed: it points outside"},
		{"An absolute link is never taken for a path in the archive.", "abs", "points outside"},
		{"Links that name each other end.", "a", "loop"},
		{"A link to a parent would nest for ever.", "real/up/real/f", "real/up is a symlink"},
		{"A dangling link is not a missing file.", "gone", "target does not exist"},
		{"The recorded cause is shown, also below the link.", "marked/f", "it points outside the repository"},
	} {
		content, err := tree.ReadFile(test.path)
		if got := fmt.Sprint(string(content), err); !strings.Contains(got, test.want) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s Got %q, want %q", test.reason, got, test.want)
		}
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	t.Parallel()
	doubling := []member{file("d0/f", "")}
	for i := 1; i < 30; i++ {
		target := fmt.Sprintf("../d%d", i-1)
		doubling = append(doubling, symlink(fmt.Sprintf("d%d/a", i), target), symlink(fmt.Sprintf("d%d/b", i), target))
	}
	whole := pack(t, file("a", "1"))
	for _, test := range []struct {
		reason  string
		archive []byte
		want    string
	}{
		{"A path cannot climb out.", pack(t, file("a/../../b", "")), "outside"},
		{"A path cannot be absolute.", pack(t, file("/b", "")), "outside"},
		{"Nothing is written through a link.", pack(t, symlink("a", "b"), file("a/c", "")), "collides"},
		{"One path cannot have two contents.", pack(t, file("a", "1"), file("a", "2")), "collides"},
		{"Sizes add up.", pack(t, file("a", strings.Repeat("x", 600)), file("b", strings.Repeat("x", 600))), "more than 1000 bytes"},
		{"Implied folders count.", pack(t, file(strings.Repeat("a/", 150)+"f", "")), "more than 100 files"},
		{"Links that double at each level count as what they expand to.", pack(t, doubling...), "more than 100 files"},
		{"A cut archive is not a smaller tree.", whole[:len(whole)-4], "unexpected EOF"},
	} {
		_, err := artifact.Read(bytes.NewReader(test.archive), artifact.Limits{MaxBytes: 1000, MaxFiles: 100})
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s Got %v, want %q", test.reason, err, test.want)
		}
	}
}
