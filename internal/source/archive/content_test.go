package archive_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"fairlead.dev/internal/source/archive"
	"fairlead.dev/internal/source/artifact"
)

// In a tree, content that starts with "->" makes a symlink.
type tree = map[string]string

type inclusion struct {
	tree     tree
	from, to string
}

type input struct {
	tree    tree
	ignore  *string
	only    []string
	include *inclusion
	limits  archive.Limits
}

func pack(t *testing.T, in input) ([]byte, error) {
	t.Helper()
	files := fstest.MapFS{}
	for name, content := range in.tree {
		files[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o600, ModTime: time.Now()}
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			files[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		} else if strings.HasPrefix(content, "#!") {
			files[name].Mode = 0o700
		}
	}
	content := archive.New(cmp.Or(in.limits, archive.Limits{MaxBytes: 1 << 20, MaxFiles: 100}), in.ignore)
	defer content.Close()
	if err := content.AddTree(t.Context(), files, in.only); err != nil {
		return nil, err
	}
	if in.include != nil {
		if err := content.Include(bytes.NewReader(mustPack(t, input{tree: in.include.tree})), in.include.from, in.include.to); err != nil {
			return nil, err
		}
	}
	var packed bytes.Buffer
	err := content.Write(t.Context(), &packed)
	return packed.Bytes(), err
}

func mustPack(t *testing.T, in input) []byte {
	t.Helper()
	packed, err := pack(t, in)
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func unpack(t *testing.T, packed []byte, visit func(header *tar.Header, content string)) {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	for tarball := tar.NewReader(unzipped); ; {
		header, err := tarball.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		content, readErr := io.ReadAll(tarball)
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		visit(header, string(content))
	}
}

func TestEntriesAreSortedAndCarryNoTimeOrOwner(t *testing.T) {
	t.Parallel()
	in := input{tree: tree{"z": "", "bin/run": "#!", "bin/out": "->/"}, include: &inclusion{tree: tree{"tool": "#!"}, to: "a"}}
	packed := mustPack(t, in)
	var got []string
	unpack(t, packed, func(h *tar.Header, _ string) {
		got = append(got, fmt.Sprintf("%c %o %d %d %s>%s", h.Typeflag, h.Mode, h.ModTime.Unix(), h.Uid+h.Gid, h.Name, h.Linkname))
	})
	want := []string{"5 755 0 0 a>", "0 755 0 0 a/tool>", "5 755 0 0 bin>", "2 644 0 0 bin/out>out", "0 755 0 0 bin/run>", "0 644 0 0 z>"}
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if !bytes.Equal(packed, mustPack(t, in)) {
		t.Error("the same content gave other bytes")
	}
	if _, err := artifact.Read(bytes.NewReader(packed), artifact.Limits{}); err != nil {
		t.Errorf("a consumer cannot read it: %v", err)
	}
}

func TestWhatGoesIntoAnArchive(t *testing.T) {
	t.Parallel()
	const loop, outside, dangles = "it is part of a loop", "it points outside the repository", "its target does not exist"
	for _, c := range []struct {
		reason string
		in     input
		want   tree
	}{
		{"a nested .sourceignore governs its own folder only",
			input{tree: tree{"a/.sourceignore": "/x", "a/x": "", "a/b/x": "", "x": ""}}, tree{"a/b/x": "", "x": ""}},
		{"with no pattern the defaults hold",
			input{tree: tree{".sourceignore": "# none yet", "logo.png": "", "a": ""}}, tree{"a": ""}},
		{"a .sourceignore turns the defaults off everywhere, also for files met before it",
			input{tree: tree{"cloudbuild.yaml": "", "z/.sourceignore": "x", "z/x": "", "z/logo.png": ""}}, tree{"cloudbuild.yaml": "", "z/logo.png": ""}},
		{"git's own files stay out without the defaults",
			input{tree: tree{".gitignore": "", "a.zip": ""}, ignore: new("x")}, tree{"a.zip": ""}},
		{"the spec overrules a .sourceignore",
			input{tree: tree{".sourceignore": "*.md", "a.md": "", "b.md": ""}, ignore: new("!a.md")}, tree{"a.md": ""}},
		{"an empty ignore is the same as none",
			input{tree: tree{"a": "", "a.zip": ""}, ignore: new("")}, tree{"a": ""}},
		{"a folder can be brought back from below an excluded one",
			input{tree: tree{"a/b/c": "", "a/d": "", "e": ""}, ignore: new("/*\n!/a/b/")}, tree{"a/b/c": ""}},
		{"a byte-order mark and CRLF change nothing",
			input{tree: tree{".sourceignore": "\ufeffa\r\nb\r\n", "a": "", "b": "", "c": ""}}, tree{"c": ""}},
		{"nor does UTF-16",
			input{tree: tree{".sourceignore": "\xff\xfea\x00\n\x00", "a": "", "c": ""}}, tree{"c": ""}},
		{"a sparse path is no prefix of a longer name, and the root's rules still hold",
			input{tree: tree{".sourceignore": "*.md", "app/a": "", "app/b.md": "", "apps/c": "", "d": ""}, only: []string{"/app"}}, tree{"app/a": ""}},
		{"a sparse path may lead through a link",
			input{tree: tree{"l": "->real", "real/a/f": "1", "real/b/f": ""}, only: []string{"l/a"}}, tree{"l/a/f": "1"}},
		{"a link may point at what is ignored",
			input{tree: tree{"app/l": "->../base", "base/f": "1"}, ignore: new("/base")}, tree{"app/l/f": "1"}},
		{".. after a link leaves the target, not the link",
			input{tree: tree{"l": "->a/b", "m": "->l/../f", "a/b/g": "", "a/f": "in", "f": "top"}, only: []string{"m"}}, tree{"m": "in"}},
		{"leaving and coming back is still leaving",
			input{tree: tree{"l": "->../repo/f", "m": "->l", "n": "->f/x", "f": ""}}, tree{"l": outside, "m": outside, "n": dangles, "f": ""}},
		{"two folders that link to each other end",
			input{tree: tree{"a/l": "->../b", "b/l": "->../a"}}, tree{"a/l/l": loop, "b/l/l": loop}},
		{"an included file replaces the repository's own",
			input{tree: tree{"d/f": "own", "d/g": "own"}, include: &inclusion{tree{"f": "theirs"}, "", "d"}}, tree{"d/f": "theirs", "d/g": "own"}},
		{"one file can be included under another name, never outside the root",
			input{include: &inclusion{tree{"f": "1", "f2": ""}, "../f", "../../g"}}, tree{"g": "1"}},
		{"an include takes the place of a link to a neighbouring checkout",
			input{tree: tree{"lib": "->../lib"}, include: &inclusion{tree{"f": "1", "l": "->/"}, "", "lib"}}, tree{"lib/f": "1", "lib/l": outside}},
		{"ignore rules apply to included files",
			input{ignore: new("*.md"), include: &inclusion{tree{"a.md": "", "b": ""}, "", "."}}, tree{"b": ""}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			got := tree{}
			unpack(t, mustPack(t, c.in), func(h *tar.Header, content string) {
				if h.Typeflag != tar.TypeDir && !strings.HasSuffix(h.Name, ".sourceignore") {
					got[h.Name] = content + h.PAXRecords["FAIRLEAD.brokenLink"]
				}
			})
			if diff := gocmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWhatCannotBeArchivedIsRefused(t *testing.T) {
	t.Parallel()
	linkBomb := tree{"30/ignored.png": ""}
	for level := range 30 {
		linkBomb[fmt.Sprint(level, "/a")], linkBomb[fmt.Sprint(level, "/b")] = fmt.Sprint("->../", level+1), fmt.Sprint("->../", level+1)
	}
	small := archive.Limits{MaxBytes: 5, MaxFiles: 3}
	for _, c := range []struct {
		reason, cause string
		in            input
	}{
		{"a link's copy counts in full", "limit of 5 bytes", input{tree: tree{"a": "123", "b": "->a"}, limits: small}},
		{"so does an include", "limit of 5 bytes", input{tree: tree{"a": "123"}, include: &inclusion{tree: tree{"b": "123"}}, limits: small}},
		{"folders count as entries", "limit of 3 files and folders", input{tree: tree{"a/b/c/d": ""}, limits: small}},
		{"copies that are all ignored must still end", "passes 1000 entries", input{tree: linkBomb}},
		{"an include cannot turn a file into a folder", "a would be both", input{tree: tree{"a": ""}, include: &inclusion{tree{"f": ""}, "", "a"}}},
		{"nor a folder into a file", "a would be both", input{tree: tree{"a/f": ""}, include: &inclusion{tree{"f": ""}, "f", "a"}}},
		{"unreadable rules must not publish everything", ".sourceignore: the symlink", input{tree: tree{".sourceignore": "->gone"}}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			if _, err := pack(t, c.in); err == nil || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("got %v, want %q", err, c.cause)
			}
		})
	}
}
