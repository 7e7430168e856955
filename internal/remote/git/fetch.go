package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"fairlead.dev/internal/limits"
)

const (
	// Objects are never removed one by one. A clone starts afresh once it has
	// grown by this much, and by as much as its first fetch brought.
	maxGrowth = 64 << 20
	// What a loose object takes on disk, at least.
	diskBlock = 4 << 10
	// How many stored commits are offered to the server as a base.
	maxHaves = 16

	objectCacheSize = 16 * cache.MiByte
	// Larger objects are streamed and not held in memory.
	largeObject = 1 << 20
)

// clone is a folder of git objects. It has no refs: commits are asked for by
// the hash that a listing gave, so a rewritten branch or a moved tag is no special case.
type clone struct {
	dir           string
	maxFetchBytes int64
	// history rules shallow fetches out.
	history bool

	// shallow holds the latest commits that were fetched without their history.
	shallow []plumbing.Hash
	// deep holds the tips that were fetched with it.
	deep              []plumbing.Hash
	firstSize, growth int64
	// submodules share this clone's lock and lifetime. The key is the remote's fingerprint.
	submodules map[string]*clone
}

func (c *clone) open() *filesystem.Storage {
	return filesystem.NewStorageWithOptions(osfs.New(c.dir), cache.NewObjectLRU(objectCacheSize),
		filesystem.Options{MaxOpenDescriptors: 8, LargeObjectThreshold: largeObject})
}

func (c *clone) reset() error {
	*c = clone{dir: c.dir, maxFetchBytes: c.maxFetchBytes, history: c.history}
	return os.RemoveAll(c.dir)
}

func (c *clone) overgrown() bool {
	for _, submodule := range c.submodules {
		if submodule.overgrown() {
			return true
		}
	}
	return c.growth > max(maxGrowth, c.firstSize)
}

func (c *clone) submodule(remote *Remote) *clone {
	key := remote.fingerprint()
	if c.submodules == nil {
		c.submodules = map[string]*clone{}
	}
	if c.submodules[key] == nil {
		dir := filepath.Join(c.dir, "modules", strconv.Itoa(len(c.submodules)))
		c.submodules[key] = &clone{dir: dir, maxFetchBytes: c.maxFetchBytes}
	}
	return c.submodules[key]
}

// fetch downloads the target, with as little else as the server allows.
func (c *clone) fetch(ctx context.Context, objects *filesystem.Storage, listing *Listing, target Target) error {
	request, err := c.negotiate(listing.refs, target)
	if err != nil || len(request.Wants) == 0 {
		return err
	}
	response, err := listing.connection.UploadPack(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Close() }()

	download := &limitedReader{reader: response, what: "the download", flag: limits.FetchBytes.Flag(), limit: c.maxFetchBytes}
	size, err := c.store(objects, download, request.Capabilities)
	if err != nil {
		// A part of a pack is of no use, and a repository that is too large would fill the disk with them.
		leftovers, _ := filepath.Glob(filepath.Join(c.dir, "objects", "pack", "tmp_*"))
		for _, leftover := range leftovers {
			_ = os.Remove(leftover)
		}
		if tooLarge := download.exceeded(); tooLarge != nil {
			return tooLarge
		}
		return err
	}
	if c.firstSize == 0 {
		c.firstSize = size
	} else {
		c.growth += size
	}
	if request.Depth.IsZero() {
		c.deep = append(c.deep, request.Wants...)
	} else {
		c.shallow = latest(append(c.shallow, target.Commit))
	}
	return nil
}

func (c *clone) negotiate(refs *packp.AdvRefs, target Target) (*packp.UploadPackRequest, error) {
	offered := refs.Capabilities
	request := packp.NewUploadPackRequestFromCapabilities(offered)
	var failures []error
	ask := func(feature capability.Capability) bool {
		if offered.Supports(feature) {
			failures = append(failures, request.Capabilities.Set(feature))
		}
		return offered.Supports(feature)
	}
	ask(capability.NoProgress)

	want, direct := directWant(refs, target)
	switch {
	case direct && !c.history && ask(capability.Shallow):
		request.Wants, request.Depth = []plumbing.Hash{want}, packp.DepthCommits(1)
		request.Haves, request.Shallows = slices.Clone(c.shallow), slices.Clone(c.shallow)
	case direct:
		request.Wants, request.Haves = []plumbing.Hash{want}, slices.Clone(latest(c.deep))
	default:
		request.Wants, request.Haves = c.missingTips(refs), slices.Clone(latest(c.deep))
	}
	if len(request.Shallows) == 0 {
		request.Capabilities.Delete(capability.ThinPack)
	}
	return request, errors.Join(failures...)
}

// directWant is the one object to ask for, if the server hands it out by itself.
func directWant(refs *packp.AdvRefs, target Target) (plumbing.Hash, bool) {
	if !target.Tag.IsZero() {
		return target.Tag, true
	}
	if target.Ref != "" || refs.Capabilities.Supports(capability.AllowReachableSHA1InWant) {
		return target.Commit, true
	}
	for name, hash := range refs.References {
		if hash == target.Commit || refs.Peeled[name] == target.Commit {
			return hash, true
		}
	}
	return plumbing.ZeroHash, false
}

// missingTips lists the branches and tags whose history is not stored yet.
func (c *clone) missingTips(refs *packp.AdvRefs) []plumbing.Hash {
	seen := map[plumbing.Hash]bool{}
	for _, hash := range c.deep {
		seen[hash] = true
	}
	var tips []plumbing.Hash
	for name, hash := range refs.References {
		if ref := plumbing.ReferenceName(name); (ref.IsBranch() || ref.IsTag()) && !seen[hash] {
			seen[hash] = true
			tips = append(tips, hash)
		}
	}
	return tips
}

func latest(hashes []plumbing.Hash) []plumbing.Hash {
	return hashes[max(0, len(hashes)-maxHaves):]
}

// store keeps a pack and returns the space that it takes.
func (c *clone) store(objects *filesystem.Storage, download *limitedReader, agreed *capability.List) (int64, error) {
	var pack io.Reader = download
	if agreed.Supports(capability.Sideband64k) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, pack)
	} else if agreed.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband, pack)
	}
	spool, err := spoolPack(c.dir, bufio.NewReader(pack))
	if err != nil {
		return 0, err
	}
	defer func() { _ = spool.Close() }()
	if !agreed.Supports(capability.ThinPack) {
		err := packfile.WritePackfileToObjectStorage(objects, spool)
		return download.read, err
	}
	// A thin pack holds differences from objects outside it, so it cannot be kept as it is.
	loose := &looseObjects{EncodedObjectStorer: objects}
	parser, err := packfile.NewParserWithStorage(packfile.NewScanner(spool), loose)
	if err != nil {
		return 0, err
	}
	if _, err := parser.Parse(); err != nil {
		return 0, fmt.Errorf("unpacking: %w", err)
	}
	return loose.size, nil
}

// looseObjects adds up what is written through it.
type looseObjects struct {
	storer.EncodedObjectStorer
	size int64
}

func (l *looseObjects) SetEncodedObject(object plumbing.EncodedObject) (plumbing.Hash, error) {
	l.size += max(object.Size(), diskBlock)
	return l.EncodedObjectStorer.SetEncodedObject(object)
}
