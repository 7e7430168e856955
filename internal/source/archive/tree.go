package archive

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/fluxcd/pkg/sourceignore"
)

const (
	// Ignored files do not count as content, but looking at them must end too.
	visitsPerFile     = 10
	maxIgnoreFileSize = 1 << 20
)

// AddTree adds the files of a tree that the ignore rules leave, reading
// .sourceignore files on the way. If only names any paths, it adds just those.
//
// A symlink is added as a copy of its target, and judged by the copy's path.
// files is never asked to follow one.
func (a *Archive) AddTree(ctx context.Context, files fs.FS, only []string) error {
	w := &walker{archive: a, files: files, only: map[string]bool{}}
	for _, name := range only {
		w.only[Clean(name)] = false
	}
	if len(only) == 0 {
		w.only["."] = false
	}
	if err := w.folder(ctx, ".", "."); err != nil {
		return err
	}
	if !a.rules.UseDefaults() {
		for _, file := range w.withheld {
			if err := w.file(file); err != nil {
				return err
			}
		}
	}
	for _, name := range only {
		if clean := Clean(name); clean != "." && !w.only[clean] {
			return fmt.Errorf("sparseCheckout: there is no %q", name)
		}
	}
	return nil
}

// walker tells an entry's name in the archive from its origin in the tree. They
// differ below a symlink.
type walker struct {
	archive *Archive
	files   fs.FS
	// only holds the wanted paths, and whether each was met.
	only map[string]bool
	// entered holds the origins of the folders being walked.
	entered []string
	visits  int
	// withheld holds what the default rules left out, since a .sourceignore further on turns them off.
	withheld []leaf
}

// leaf is anything but a folder, with symlinks followed.
type leaf struct {
	name, origin string
	kind         fs.FileMode
	broken       string
}

func (w *walker) folder(ctx context.Context, name, origin string) error {
	if err := cmp.Or(ctx.Err(), checkLength(name)); err != nil {
		return err
	}
	w.entered = append(w.entered, origin)
	defer func() { w.entered = w.entered[:len(w.entered)-1] }()

	children, err := fs.ReadDir(w.files, origin)
	if err != nil {
		return err
	}
	limit := w.archive.limits.MaxVisits()
	if w.visits += len(children); w.visits > limit {
		return fmt.Errorf("with %s, the source passes %d entries, ignored ones and copies for symlinks included (%d times --max-artifact-files)", name, limit, visitsPerFile)
	}
	if slices.ContainsFunc(children, func(child fs.DirEntry) bool { return child.Name() == sourceignore.IgnoreFile }) {
		if err := w.readIgnoreFile(name, origin); err != nil {
			return fmt.Errorf("%s: %w", path.Join(name, sourceignore.IgnoreFile), err)
		}
	}
	for _, child := range children {
		if err := w.child(ctx, path.Join(name, child.Name()), path.Join(origin, child.Name()), child.Type()); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) child(ctx context.Context, name, origin string, kind fs.FileMode) error {
	wanted, leadsToWanted := w.selects(name)
	if !wanted && !leadsToWanted {
		return nil
	}
	var broken string
	if kind == fs.ModeSymlink {
		link, err := resolve(w.files, origin)
		if err != nil {
			return fmt.Errorf("symlink %s: %w", origin, err)
		}
		origin, kind, broken = link.path, link.kind, link.broken
		if kind.IsDir() && slices.ContainsFunc(w.entered, func(folder string) bool { return within(folder, origin) }) {
			broken = causeLoop
		}
	}
	switch {
	case broken == "" && kind.IsDir():
		return w.folder(ctx, name, origin)
	case !wanted:
		return nil
	}
	return w.file(leaf{name: name, origin: origin, kind: kind, broken: broken})
}

func (w *walker) file(file leaf) error {
	switch rules := w.archive.rules; {
	case rules.Exclude(file.name):
		if rules.UseDefaults() {
			w.withheld = append(w.withheld, file)
		}
		return nil
	case file.broken != "":
		return w.archive.add(file.name, entry{broken: file.broken})
	case !file.kind.IsRegular():
		return nil
	}
	info, err := fs.Lstat(w.files, file.origin)
	if err != nil {
		return err
	}
	return w.archive.add(file.name, entry{
		size: info.Size(), executable: isExecutable(info.Mode()),
		open: func() (io.ReadCloser, error) { return w.files.Open(file.origin) },
	})
}

func (w *walker) selects(name string) (wanted, leadsToWanted bool) {
	for only := range w.only {
		if only == name {
			w.only[only] = true
		}
		wanted = wanted || within(name, only)
		leadsToWanted = leadsToWanted || within(only, name)
	}
	return wanted, leadsToWanted
}

// readIgnoreFile fails rather than publish what somebody meant to hold back.
func (w *walker) readIgnoreFile(name, origin string) error {
	file, err := resolve(w.files, path.Join(origin, sourceignore.IgnoreFile))
	switch {
	case err != nil:
		return err
	case file.broken != "":
		return fmt.Errorf("the symlink cannot be followed: %s", file.broken)
	case file.kind.IsDir():
		return nil
	}
	info, err := fs.Lstat(w.files, file.path)
	if err != nil {
		return err
	}
	if info.Size() > maxIgnoreFileSize {
		return fmt.Errorf("it is larger than %d bytes", maxIgnoreFileSize)
	}
	content, err := fs.ReadFile(w.files, file.path)
	if err != nil {
		return err
	}
	return w.archive.rules.AddFile(name, content)
}

// MaxVisits is the most entries that a tree may have, ignored ones included.
func (l Limits) MaxVisits() int { return l.MaxFiles * visitsPerFile }

// Files lists the regular files that were added, sorted.
func (a *Archive) Files() []string {
	var names []string
	for name, added := range a.entries {
		if added.open != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
