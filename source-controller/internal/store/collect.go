package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/source/artifact"
)

// A burst of commits must not fill the disk within the retention time.
const maxReplaced = 4

// A consumer that may need an artifact again asks for it to be kept, and asks again while it may.
const keptOnRequest = 24 * time.Hour

// Owners lists the objects of a kind that have files.
func (s *Store) Owners(kind string) ([]Owner, error) {
	folders, err := fs.Glob(os.DirFS(s.options.Root), strings.ToLower(kind)+"/*/*")
	owners := make([]Owner, len(folders))
	for i, folder := range folders {
		owners[i] = Owner{Kind: kind, Namespace: path.Base(path.Dir(folder)), Name: path.Base(folder)}
	}
	return owners, err
}

// Remove deletes all of an owner's artifacts.
func (s *Store) Remove(owner Owner) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.newest, owner)
	maps.DeleteFunc(s.checked, func(name string, _ fs.FileInfo) bool { return path.Dir(name) == owner.folder() })
	if err := os.RemoveAll(s.file(owner.folder())); err != nil {
		return err
	}
	// This fails, as it should, while the namespace has other owners.
	_ = os.Remove(s.file(path.Dir(owner.folder())))
	return nil
}

// Collect deletes the owner's artifacts that were replaced longer ago than the
// retention time. current, the one in its status, may be nil.
func (s *Store) Collect(owner Owner, current *core.Artifact) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.collect(owner, current)
}

// retire starts an artifact's retention time. That is kept as the file's
// modification time, so it lasts over a restart.
func (s *Store) retire(owner Owner, previous *core.Artifact) {
	// Failing here costs a consumer one retry, or leaves a file to the next Collect.
	if previous != nil && previous.Path != s.newest[owner] && BelongsTo(previous, owner) && s.keptUntil(previous.Path).IsZero() {
		_ = s.retainFrom(previous.Path, time.Now())
	}
	_ = s.collect(owner, previous)
}

// keep serves a request to keep a file, and others in its folder. Failing leaves them the usual retention time.
func (s *Store) keep(name string, siblings []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	until := time.Now().Add(keptOnRequest)
	for _, sibling := range append(siblings[:min(len(siblings), artifact.MaxKept+1)], path.Base(name)) {
		if name := path.Dir(name) + "/" + sibling; artifactPath.MatchString(name) {
			_ = s.retainFrom(name, until)
		}
	}
}

// keptUntil is zero for a file that is not kept on request.
func (s *Store) keptUntil(name string) time.Time {
	if info, err := os.Stat(s.file(name)); err == nil && info.ModTime().After(time.Now()) {
		return info.ModTime()
	}
	return time.Time{}
}

func (s *Store) collect(owner Owner, current *core.Artifact) error {
	entries, err := os.ReadDir(s.file(owner.folder()))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var replaced []fs.FileInfo
	for _, entry := range entries {
		name := path.Join(owner.folder(), entry.Name())
		if info, err := entry.Info(); err == nil && name != s.newest[owner] && (current == nil || name != current.Path) {
			replaced = append(replaced, info)
		}
	}
	slices.SortFunc(replaced, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var failures []error
	requested := 0
	for rank, info := range replaced {
		if info.ModTime().After(time.Now()) && requested < artifact.MaxKept {
			requested++
		} else if rank-requested >= maxReplaced || time.Since(info.ModTime()) > s.options.Retention {
			name := path.Join(owner.folder(), info.Name())
			delete(s.checked, name)
			failures = append(failures, os.Remove(s.file(name)))
		}
	}
	return errors.Join(failures...)
}
