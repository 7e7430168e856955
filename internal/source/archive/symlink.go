package archive

import (
	"errors"
	"io/fs"
	"path"
	"strings"
)

// Why a symlink is not followed. A build that needs the link quotes this.
const (
	causeOutside = "it points outside the repository"
	causeLoop    = "it is part of a loop"
	causeDangles = "its target does not exist"
)

// Linux gives up after as many.
const maxLinkHops = 40

// destination is where a path ends: at a path free of symlinks, or broken.
type destination struct {
	path   string
	kind   fs.FileMode
	broken string
}

// resolve follows name part by part, as the kernel does: ".." after a symlink
// leads to the parent of its target.
func resolve(files fs.FS, name string) (destination, error) {
	at := destination{path: ".", kind: fs.ModeDir}
	pending := strings.Split(name, "/")
	for hops := 0; len(pending) > 0; {
		part := pending[0]
		pending = pending[1:]
		switch {
		case !at.kind.IsDir():
			return destination{broken: causeDangles}, nil
		case part == ".." && at.path == ".":
			return destination{broken: causeOutside}, nil
		}
		next := path.Join(at.path, part)
		info, err := fs.Lstat(files, next)
		if errors.Is(err, fs.ErrNotExist) {
			return destination{broken: causeDangles}, nil
		} else if err != nil {
			return destination{}, err
		}
		if info.Mode().Type() != fs.ModeSymlink {
			at = destination{path: next, kind: info.Mode().Type()}
			continue
		}
		if hops++; hops > maxLinkHops {
			return destination{broken: causeLoop}, nil
		}
		target, err := fs.ReadLink(files, next)
		switch {
		case errors.Is(err, fs.ErrInvalid), err == nil && target == "":
			return destination{broken: causeDangles}, nil
		case err != nil:
			return destination{}, err
		case path.IsAbs(target):
			return destination{broken: causeOutside}, nil
		}
		pending = append(strings.Split(target, "/"), pending...)
	}
	return at, nil
}
