package artifact

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"fairlead.dev/internal/limits"
)

// brokenLinkRecord is the PAX record in which source-controller says why it
// did not follow a symlink.
const brokenLinkRecord = "FAIRLEAD.brokenLink"

// framingPerEntry allows for a tar header, a long name and padding.
const framingPerEntry = 2048

// Limits bound what one archive may expand to.
type Limits struct {
	// MaxBytes caps the sum of the files' sizes. The default is --max-artifact-bytes.
	MaxBytes int64
	// MaxFiles caps the number of files and folders. The default is --max-artifact-files.
	MaxFiles int
}

// WithDefaults fills in the limits that are zero.
func (l Limits) WithDefaults() Limits {
	return Limits{MaxBytes: cmp.Or(l.MaxBytes, limits.ArtifactBytes.Get()), MaxFiles: cmp.Or(l.MaxFiles, int(limits.ArtifactFiles.Get()))}
}

// Read unpacks a tar.gz into memory. It refuses paths that leave the archive,
// follows symlinks only inside it, and leaves out devices and pipes.
func Read(r io.Reader, limits Limits) (*Tree, error) {
	digest := sha256.New()
	tree, err := unpack(io.TeeReader(r, digest), limits.WithDefaults())
	if err != nil {
		return nil, fmt.Errorf("unpacking the archive: %w", err)
	}
	tree.digest = fmt.Sprintf("sha256:%x", digest.Sum(nil))
	return tree, nil
}

func unpack(r io.Reader, limits Limits) (*Tree, error) {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	// Headers and padding can be a bomb too, so the whole stream has a bound.
	stream := &io.LimitedReader{R: unzipped, N: limits.MaxBytes + int64(limits.MaxFiles+16)*framingPerEntry}
	files := newLayout(limits.MaxFiles)
	if err = readEntries(tar.NewReader(stream), files, limits); err == nil {
		// Only reading to the end checks gzip's checksum.
		_, err = io.Copy(io.Discard, stream)
	}
	if stream.N <= 0 {
		return nil, tooLarge(limits)
	}
	if err != nil {
		return nil, err
	}
	return files.tree()
}

func readEntries(archive *tar.Reader, files *layout, limits Limits) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var added *node
		switch header.Typeflag {
		case tar.TypeDir:
			added = newDir()
		case tar.TypeSymlink, tar.TypeLink:
			added = newLink(header)
		case tar.TypeReg, tar.TypeGNUSparse:
			if header.Size > limits.MaxBytes-files.bytes {
				return tooLarge(limits)
			}
			content := make([]byte, header.Size)
			if _, err := io.ReadFull(archive, content); err != nil {
				return fmt.Errorf("%s: %w", header.Name, err)
			}
			added = newFile(content)
		default:
			continue
		}
		if err := files.add(header.Name, added); err != nil {
			return err
		}
	}
}

func newLink(header *tar.Header) *node {
	switch target := header.Linkname; {
	case header.PAXRecords[brokenLinkRecord] != "":
		return &node{cause: header.PAXRecords[brokenLinkRecord]}
	case target == "" || len(target) > maxPathLength:
		return &node{cause: causeDangles}
	case header.Typeflag == tar.TypeLink && !path.IsAbs(target):
		// A hard link names its target from the archive's root.
		return &node{target: strings.Repeat("../", strings.Count(Clean(header.Name), "/")) + target}
	default:
		return &node{target: target}
	}
}

func tooLarge(limits Limits) error {
	return fmt.Errorf("it expands to more than %d bytes (--max-artifact-bytes)", limits.MaxBytes)
}
