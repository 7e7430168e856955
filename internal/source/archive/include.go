package archive

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
)

// Include copies the file or folder from, out of an archive that this package
// wrote, to the path to. The copies replace files of the same name, and the
// ignore rules apply to them.
func (a *Archive) Include(source io.Reader, from, to string) error {
	from, to = Clean(from), Clean(to)
	unzipped, err := gzip.NewReader(source)
	if err != nil {
		return err
	}
	tarball := tar.NewReader(unzipped)
	found := from == "."
	for {
		header, err := tarball.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		name := Clean(header.Name)
		if !within(name, from) {
			continue
		}
		found = true
		if header.Typeflag == tar.TypeDir {
			continue
		}
		if err := a.copy(destinationOf(name, from, to), header, tarball); err != nil {
			return err
		}
	}
	if !found {
		return fmt.Errorf("its artifact has no %q", from)
	}
	return nil
}

func destinationOf(name, from, to string) string {
	switch {
	case from == ".":
		return path.Join(to, name)
	case name == from && to == ".":
		return path.Base(name)
	}
	return path.Join(to, strings.TrimPrefix(name, from))
}

func (a *Archive) copy(name string, header *tar.Header, content io.Reader) error {
	if a.rules.Exclude(name) {
		return nil
	}
	if cause := header.PAXRecords[brokenLinkRecord]; cause != "" {
		return a.add(name, entry{broken: cause})
	}
	if a.spool == nil {
		spool, err := os.CreateTemp("", "include")
		if err != nil {
			return err
		}
		a.spool = spool
		// Without a name, the file cannot outlive a crash.
		if err := os.Remove(spool.Name()); err != nil {
			return err
		}
	}
	offset, err := a.spool.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	err = a.add(name, entry{
		size: header.Size, executable: isExecutable(header.FileInfo().Mode()),
		open: func() (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(a.spool, offset, header.Size)), nil
		},
	})
	if err != nil {
		return err
	}
	_, err = io.Copy(a.spool, content)
	return err
}
