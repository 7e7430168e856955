// Package store keeps the artifacts of every source kind on disk and serves them
// over HTTP. A file is named by its digest, appears whole or not at all, and
// never changes.
package store

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
)

// incoming is the folder for files that are still being written.
const incoming = ".incoming"

// artifactPath matches <kind>/<namespace>/<name>/<digest>.<extension>, and
// nothing else that lies below the root.
var artifactPath = regexp.MustCompile(`^[a-z]+/[a-z0-9-]+/[a-z0-9][a-z0-9.-]*/[a-f0-9]{64}(\.[a-z]+)+$`)

// Owner is the object that an artifact belongs to.
type Owner struct {
	Kind, Namespace, Name string
}

func (o Owner) folder() string { return path.Join(strings.ToLower(o.Kind), o.Namespace, o.Name) }

// Options say where a Store lies and how it is reached.
type Options struct {
	Root string
	// Address is the host, with or without a port, that consumers download from.
	Address string
	// Retention is how long an artifact stays after it was replaced.
	Retention time.Duration
}

// Store is safe for concurrent use.
type Store struct {
	options Options

	// mu also orders the moving in and the removing of files.
	mu sync.Mutex
	// checked holds, by path, how files looked when their digest was last known to be right.
	checked map[string]fs.FileInfo
	// newest holds what each owner published last, which its status may not show yet.
	newest map[Owner]string

	state  atomic.Pointer[change]
	losses atomic.Int64
}

// Open takes over a folder, and keeps the artifacts that it finds there.
func Open(options Options) (*Store, error) {
	s := &Store{options: options, checked: map[string]fs.FileInfo{}, newest: map[Owner]string{}}
	s.state.Store(newChange())
	if err := os.RemoveAll(s.file(incoming)); err != nil {
		return nil, err
	}
	return s, os.MkdirAll(s.file(incoming), 0o700)
}

func (s *Store) file(name string) string {
	return filepath.Join(s.options.Root, filepath.FromSlash(name))
}

// URL is where consumers download an artifact today.
func (s *Store) URL(artifact *core.Artifact) string {
	return "http://" + s.options.Address + "/" + artifact.Path
}

// Content is an artifact to be.
type Content struct {
	Revision string
	// Extension ends the file's name, as ".tar.gz" does.
	Extension string
	Write     func(io.Writer) error
}

// Publish stores content as the successor of previous, which may be nil. It
// returns what belongs in the owner's status. On an error nothing has changed.
func (s *Store) Publish(owner Owner, previous *core.Artifact, content Content) (*core.Artifact, error) {
	draft, err := s.draft(content.Write)
	if err != nil {
		return nil, err
	}
	defer draft.discard()
	artifact := &core.Artifact{
		Path:     path.Join(owner.folder(), strings.TrimPrefix(draft.digest, "sha256:")+content.Extension),
		Revision: content.Revision, Digest: draft.digest, Size: new(draft.info.Size()),
		LastUpdateTime: metav1.Now().Rfc3339Copy(),
	}
	artifact.URL = s.URL(artifact)
	if previous != nil && previous.Digest == artifact.Digest && previous.Revision == artifact.Revision {
		artifact.LastUpdateTime = previous.LastUpdateTime
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.moveIn(draft, artifact.Path); err != nil {
		return nil, err
	}
	s.newest[owner] = artifact.Path
	s.retire(owner, previous)
	return artifact, nil
}

// Restore puts a lost artifact back, provided that write yields the same bytes.
func (s *Store) Restore(artifact *core.Artifact, write func(io.Writer) error) error {
	draft, err := s.draft(write)
	if err != nil {
		return err
	}
	defer draft.discard()
	if draft.digest != artifact.Digest {
		return fmt.Errorf("made again, the artifact has the digest %s and not %s", draft.digest, artifact.Digest)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.moveIn(draft, artifact.Path)
}

// draft is a complete file that has no place yet.
type draft struct {
	name, digest string
	info         fs.FileInfo
}

func (d draft) discard() { _ = os.Remove(d.name) }

func (s *Store) draft(write func(io.Writer) error) (draft, error) {
	// The store may have been wiped since it was opened.
	if err := os.MkdirAll(s.file(incoming), 0o700); err != nil {
		return draft{}, err
	}
	file, err := os.CreateTemp(s.file(incoming), "")
	if err != nil {
		return draft{}, err
	}
	written := draft{name: file.Name()}
	digest := sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(file, digest), 64<<10)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		written.info, err = os.Stat(written.name)
	}
	if err != nil {
		written.discard()
		return draft{}, err
	}
	written.digest = fmt.Sprintf("sha256:%x", digest.Sum(nil))
	return written, nil
}

func (s *Store) moveIn(written draft, name string) error {
	if !isNamedByDigest(&core.Artifact{Path: name, Digest: written.digest}) {
		return fmt.Errorf("%q is not the path of this artifact", name)
	}
	if err := os.MkdirAll(filepath.Dir(s.file(name)), 0o700); err != nil {
		return err
	}
	keptUntil := s.keptUntil(name)
	if err := os.Rename(written.name, s.file(name)); err != nil {
		return err
	}
	s.checked[name] = written.info
	if !keptUntil.IsZero() {
		// The same bytes can be published again. Failing leaves them to the consumer's next request.
		_ = s.retainFrom(name, keptUntil)
	}
	s.announce()
	return nil
}

// BelongsTo reports whether an artifact lies in the owner's folder. Whoever can
// write a status could otherwise point it at another namespace's file.
func BelongsTo(artifact *core.Artifact, owner Owner) bool {
	return path.Dir(artifact.Path) == owner.folder()
}
