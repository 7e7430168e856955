package bucket

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"fairlead.dev/internal/source/archive"
	"fairlead.dev/source-controller/internal/filetree"
)

const parallelDownloads = 8

// snapshot is a listing with the ignore rules applied. Making it downloads only .sourceignore files.
type snapshot struct {
	remote  *remote
	objects listing
	content *archive.Archive
	// names are the files that the artifact has, sorted.
	names []string
	spool *filetree.Spool

	mu     sync.Mutex
	atHand map[string]filetree.File
}

func (r *reconciler) newSnapshot(ctx context.Context, from *remote, objects listing, ignore *string) (*snapshot, error) {
	spool, err := filetree.NewSpool()
	if err != nil {
		return nil, err
	}
	s := &snapshot{remote: from, objects: objects, content: archive.New(r.Limits, ignore), spool: spool, atHand: map[string]filetree.File{}}
	if err := s.choose(ctx, r.Limits); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *snapshot) close() {
	s.content.Close()
	s.spool.Close()
}

func (s *snapshot) choose(ctx context.Context, limits archive.Limits) error {
	files := filetree.New(limits.MaxVisits())
	for _, name := range slices.Sorted(maps.Keys(s.objects)) {
		err := files.AddFile(name, filetree.File{Size: s.objects[name].size, Open: func() (io.ReadCloser, error) {
			file, err := s.fetch(ctx, name)
			if err != nil {
				return nil, err
			}
			return file.Open()
		}})
		if err != nil {
			return err
		}
	}
	if err := s.content.AddTree(ctx, files, nil); err != nil {
		return err
	}
	s.names = s.content.Files()
	return nil
}

func (s *snapshot) fetch(ctx context.Context, name string) (filetree.File, error) {
	s.mu.Lock()
	file, found := s.atHand[name]
	s.mu.Unlock()
	if found {
		return file, nil
	}
	file, err := s.remote.download(ctx, s.spool, s.objects[name])
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.atHand[name] = file
	}
	return file, err
}

// revision covers what is in the artifact, so a change to an ignored object is no news.
func (s *snapshot) revision() string { return s.objects.checksum(s.names) }

func (l listing) checksum(names []string) string {
	hash := sha256.New()
	for _, name := range names {
		_, _ = fmt.Fprintf(hash, "%q %q\n", name, l[name].version())
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

func (s *snapshot) versions() map[string]string {
	versions := make(map[string]string, len(s.names))
	for _, name := range s.names {
		versions[name] = s.objects[name].version()
	}
	return versions
}

// reuse takes the files that have not changed out of an earlier artifact, which holds these versions.
func (s *snapshot) reuse(ctx context.Context, artifact io.Reader, versions map[string]string, limits archive.Limits) {
	earlier := filetree.New(limits.MaxVisits())
	// Each entry takes at most this much beside its content.
	const headerBytes = 8 << 10
	// What cannot be reused is downloaded.
	if earlier.AddTar(ctx, s.spool, artifact, limits.MaxBytes+headerBytes*int64(limits.MaxFiles+1)) != nil {
		return
	}
	for _, name := range s.names {
		if file, found := earlier.File(name); found && versions[name] == s.objects[name].version() {
			s.atHand[name] = file
		}
	}
}

func (s *snapshot) write(ctx context.Context, w io.Writer, maxFetchBytes int64) error {
	missing := slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return s.atHand[name].Open != nil })
	var size int64
	for _, name := range missing {
		if size += s.objects[name].size; size > maxFetchBytes {
			return fmt.Errorf("the download would pass the limit of %d bytes (--max-fetch-bytes)", maxFetchBytes)
		}
	}
	downloads, downloading := errgroup.WithContext(ctx)
	downloads.SetLimit(parallelDownloads)
	for _, name := range missing {
		if downloading.Err() != nil {
			break
		}
		downloads.Go(func() error {
			_, err := s.fetch(downloading, name)
			return err
		})
	}
	if err := downloads.Wait(); err != nil {
		return err
	}
	return s.content.Write(ctx, w)
}
