// Package checkout reads a folder as source-controller would pack it, had its files been committed.
package checkout

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fairlead.dev/internal/artifact"
	"fairlead.dev/internal/ignore"
	"fairlead.dev/internal/limits"
)

const (
	brokenLinkRecord = "FAIRLEAD.brokenLink"
	maxLinkHops      = 40

	causeOutside = "it points outside the repository"
	causeLoop    = "it is part of a loop"
	causeDangles = "its target does not exist"
)

// Root returns the top of the git work tree around a directory, or else that directory.
func Root(inside string) (string, error) {
	start, err := filepath.Abs(inside)
	for dir := start; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, nil
		}
	}
	return start, err
}

// entry is a file at its real path, or a link that cannot be followed.
type entry struct{ name, real, broken string }

type reader struct {
	files   fs.FS
	git     *gitRules
	rules   *ignore.Rules
	entries []entry
	visited int
}

// Read returns the files of dir that an artifact would hold. patterns are the source's spec.ignore.
func Read(dir, patterns string) (*artifact.Tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	r := &reader{files: root.FS(), rules: ignore.NewRules(&patterns)}
	if r.git, err = readGitRules(dir); err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	if err = r.walk(".", ".", nil); err == nil {
		err = r.pack(&packed)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", dir, err)
	}
	return artifact.Read(&packed, artifact.Limits{})
}

// walk lists the folder that lies at the real path folder, and is called name in the artifact.
func (r *reader) walk(name, folder string, open []string) error {
	children, err := fs.ReadDir(r.files, folder)
	if err != nil {
		return err
	}
	if content, err := fs.ReadFile(r.files, path.Join(folder, ".sourceignore")); err == nil {
		if err := r.rules.AddFile(name, content); err != nil {
			return fmt.Errorf("%s: %w", path.Join(name, ".sourceignore"), err)
		}
	}
	if content, err := fs.ReadFile(r.files, path.Join(folder, ".gitignore")); err == nil && name == folder {
		r.git.addFile(folder, content)
	}
	open = append(slices.Clip(open), folder)
	for _, child := range children {
		found, kind := entry{name: path.Join(name, child.Name()), real: path.Join(folder, child.Name())}, child.Type()
		if child.Name() == ".git" || r.git.excludes(found.real, child.IsDir()) {
			continue
		}
		if r.visited++; int64(r.visited) > limits.ArtifactFiles.Get() {
			return fmt.Errorf("it holds more than %s", limits.ArtifactFiles.Stated())
		}
		if kind == fs.ModeSymlink {
			found.real, kind, found.broken = r.resolve(found.real)
		}
		if kind.IsDir() && slices.Contains(open, found.real) {
			found.broken = causeLoop
		}
		if found.broken != "" || kind.IsRegular() {
			r.entries = append(r.entries, found)
		} else if kind.IsDir() {
			if err := r.walk(found.name, found.real, open); err != nil {
				return err
			}
		}
	}
	return nil
}

// resolve follows a link part by part, so that it cannot leave the checkout even to come back.
func (r *reader) resolve(link string) (at string, kind fs.FileMode, broken string) {
	at, kind = ".", fs.ModeDir
	for pending, hops := strings.Split(link, "/"), 0; len(pending) > 0; {
		part := pending[0]
		pending = pending[1:]
		if part == ".." && at == "." {
			return "", 0, causeOutside
		}
		next := path.Join(at, part)
		info, err := fs.Lstat(r.files, next)
		if err != nil || !kind.IsDir() || part == ".git" || r.git.excludes(next, info.IsDir()) {
			return "", 0, causeDangles
		}
		if info.Mode().Type() != fs.ModeSymlink {
			at, kind = next, info.Mode().Type()
			continue
		}
		target, err := fs.ReadLink(r.files, next)
		switch hops++; {
		case hops > maxLinkHops:
			return "", 0, causeLoop
		case err != nil:
			return "", 0, causeDangles
		case filepath.IsAbs(target):
			return "", 0, causeOutside
		}
		pending = append(strings.Split(filepath.ToSlash(target), "/"), pending...)
	}
	return at, kind, ""
}

func (r *reader) pack(packed *bytes.Buffer) error {
	zipped, err := gzip.NewWriterLevel(packed, gzip.NoCompression)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(zipped)
	for _, file := range r.entries {
		if r.rules.Exclude(file.name) {
			continue
		}
		if err := r.write(archive, file, limits.ArtifactBytes.Get()-int64(packed.Len())); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}

func (r *reader) write(archive *tar.Writer, file entry, room int64) error {
	if file.broken != "" {
		return archive.WriteHeader(&tar.Header{
			Typeflag: tar.TypeSymlink, Name: file.name, Linkname: path.Base(file.name), PAXRecords: map[string]string{brokenLinkRecord: file.broken},
		})
	}
	if info, err := fs.Stat(r.files, file.real); err == nil && info.Size() > room {
		return fmt.Errorf("with %s it passes %s; leave large files out with .sourceignore", file.name, limits.ArtifactBytes.Stated())
	}
	content, err := fs.ReadFile(r.files, file.real)
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Name: file.name, Mode: 0o644, Size: int64(len(content))})
	}
	if err == nil {
		_, err = archive.Write(content)
	}
	return err
}
