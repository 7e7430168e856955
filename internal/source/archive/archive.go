// Package archive writes the tar.gz that every source publishes. Equal content
// gives equal bytes: entries are sorted, and have no times, no owners and only
// the modes 0644 and 0755.
package archive

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"fairlead.dev/internal/source/ignore"
)

const (
	// brokenLinkRecord is the PAX record that says why a symlink was not followed.
	brokenLinkRecord = "FAIRLEAD.brokenLink"
	maxPathLength    = 4096
)

// Limits bound an archive's content. Copies made for symlinks count in full.
type Limits struct {
	// MaxBytes caps the sum of the files' sizes, before compression.
	MaxBytes int64
	// MaxFiles caps the number of files and folders.
	MaxFiles int
}

// Archive collects entries, and reads their content only when it is written.
type Archive struct {
	limits  Limits
	rules   *ignore.Rules
	entries map[string]entry
	bytes   int64
	// spool holds the content of included files, which arrive in another order than they leave.
	spool *os.File
}

// entry is a file, a broken link or, if zero, a folder.
type entry struct {
	size       int64
	executable bool
	open       func() (io.ReadCloser, error)
	broken     string
}

func (e entry) isFolder() bool { return e.open == nil && e.broken == "" }

// New returns an empty Archive, which must be closed. patterns are in
// .gitignore form, or nil. Any pattern, there or in a .sourceignore, turns the
// default ones off.
func New(limits Limits, patterns *string) *Archive {
	return &Archive{limits: limits, rules: ignore.NewRules(patterns), entries: map[string]entry{}}
}

// Close frees the space taken by included files.
func (a *Archive) Close() {
	if a.spool != nil {
		_ = a.spool.Close()
	}
}

// Clean makes a path from a spec relative to the root, which it cannot leave. The root is ".".
func Clean(name string) string {
	return path.Join(".", path.Clean("/"+name))
}

// add puts a file or a broken link in place of any other of that name.
func (a *Archive) add(name string, added entry) error {
	if err := checkLength(name); err != nil {
		return err
	}
	previous, exists := a.entries[name]
	if exists && previous.isFolder() {
		return fmt.Errorf("%s would be both a file and a folder", name)
	}
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if a.entries[folder].open != nil {
			return fmt.Errorf("%s would be both a file and a folder", folder)
		}
		a.entries[folder] = entry{}
	}
	a.entries[name] = added
	if a.bytes += added.size - previous.size; a.bytes > a.limits.MaxBytes {
		return fmt.Errorf("with %s, the artifact passes the limit of %d bytes (--max-artifact-bytes)", name, a.limits.MaxBytes)
	}
	if len(a.entries) > a.limits.MaxFiles {
		return fmt.Errorf("with %s, the artifact passes the limit of %d files and folders (--max-artifact-files)", name, a.limits.MaxFiles)
	}
	return nil
}

// Write writes the tar.gz.
func (a *Archive) Write(ctx context.Context, w io.Writer) error {
	// The download stays inside the cluster, so time matters more than size.
	zipped, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	tarball := tar.NewWriter(zipped)
	buffer := make([]byte, 32<<10)
	for _, name := range slices.Sorted(maps.Keys(a.entries)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := a.entries[name].write(tarball, name, buffer); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return errors.Join(tarball.Close(), zipped.Close())
}

func (e entry) write(tarball *tar.Writer, name string, buffer []byte) error {
	switch {
	case e.isFolder():
		return tarball.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755})
	case e.broken != "":
		// Pointing at itself, the link leads nowhere whichever program unpacks it.
		return tarball.WriteHeader(&tar.Header{
			Typeflag: tar.TypeSymlink, Name: name, Linkname: path.Base(name), Mode: 0o644,
			PAXRecords: map[string]string{brokenLinkRecord: e.broken},
		})
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: e.size, Mode: 0o644}
	if e.executable {
		header.Mode = 0o755
	}
	if err := tarball.WriteHeader(header); err != nil {
		return err
	}
	content, err := e.open()
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(tarball, content, buffer)
	return errors.Join(err, content.Close(), tarball.Flush())
}

func checkLength(name string) error {
	if len(name) > maxPathLength {
		return fmt.Errorf("the path %.100s… is longer than %d bytes", name, maxPathLength)
	}
	return nil
}

func isExecutable(mode fs.FileMode) bool { return mode&0o100 != 0 }

// within reports whether name is folder or lies below it. Both are clean.
func within(name, folder string) bool {
	return folder == "." || name == folder || strings.HasPrefix(name, folder+"/")
}
