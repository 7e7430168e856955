package artifact

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"time"

	"golang.org/x/sync/singleflight"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/source/artifact/lru"
)

// ErrNotFound means that the server does not have the artifact, as happens
// after source-controller has lost its storage or collected an old revision.
var ErrNotFound = errors.New("artifact not found")

const (
	defaultCacheBytes = 256 << 20
	// The tree before the newest stays, for apps that wait for approval.
	treesPerSource = 2
)

// CacheOptions configure a Cache. The zero value is usable.
type CacheOptions struct {
	// MaxBytes bounds the memory of the trees kept. The newest one is kept
	// whatever its size. The default is 256 MiB.
	MaxBytes int64
	// Timeout bounds one download. The default is --artifact-timeout.
	Timeout time.Duration
	// Limits bound each archive. MaxBytes also caps its download.
	Limits Limits
}

// Cache downloads each artifact once and shares its tree. It is keyed by digest
// alone, so check that the caller may use a source before asking for its artifact.
type Cache struct {
	options   CacheOptions
	client    *http.Client
	downloads singleflight.Group
	trees     *lru.Owned[string, *Tree]
}

// NewCache returns an empty cache.
func NewCache(options CacheOptions) *Cache {
	options.Limits = options.Limits.WithDefaults()
	return &Cache{
		options: options,
		trees:   lru.NewOwned[string, *Tree](cmp.Or(options.MaxBytes, defaultCacheBytes), treesPerSource),
		client: &http.Client{
			// No proxy: the server is in the cluster. No compression: the digest covers the bytes as stored.
			// No reuse: a connection to a pod on a dead node only hangs, and a new one may lead to another.
			Transport:     &http.Transport{DisableCompression: true, DisableKeepAlives: true, DialContext: (&net.Dialer{Timeout: OutageRetry}).DialContext},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// Get returns the artifact's files. Concurrent callers share one download,
// which outlives any of their contexts. A failure is not remembered.
func (c *Cache) Get(ctx context.Context, artifact core.Artifact) (*Tree, error) {
	if tree, found := c.trees.Get(keyOf(artifact)); found {
		return tree, nil
	}
	for {
		done := c.downloads.DoChan(keyOf(artifact), func() (any, error) {
			tree, err := c.load(context.WithoutCancel(ctx), artifact)
			return download{url: artifact.URL, tree: tree}, err
		})
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("downloading %s: %w", artifact.URL, context.Cause(ctx))
		case result := <-done:
			// Two sources can have one digest, and the other one's failure is not ours.
			if got, _ := result.Val.(download); result.Err == nil || got.url == artifact.URL {
				return got.tree, result.Err
			}
		}
	}
}

// keyOf keeps an artifact from outside the store, which has no path, to itself.
// Its publisher could otherwise get another's files by naming their digest.
func keyOf(artifact core.Artifact) string {
	if artifact.Path == "" {
		return artifact.URL + " " + artifact.Digest
	}
	return artifact.Digest
}

type download struct {
	url  string
	tree *Tree
}

func (c *Cache) load(ctx context.Context, artifact core.Artifact) (*Tree, error) {
	// An earlier download may have ended since the caller looked.
	if tree, found := c.trees.Get(keyOf(artifact)); found {
		return tree, nil
	}
	content, err := c.Download(ctx, artifact)
	if err != nil {
		return nil, err
	}
	tree, err := Read(bytes.NewReader(content), c.options.Limits)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", artifact.URL, err)
	}
	// A source is known by its folder in the store.
	source, _ := path.Split(artifact.Path)
	c.trees.Put(source, keyOf(artifact), tree, tree.Size())
	return tree, nil
}

// Download returns the artifact's bytes, verified against its digest. They are not cached.
func (c *Cache) Download(ctx context.Context, artifact core.Artifact) ([]byte, error) {
	var content []byte
	err := limits.ArtifactTimeout.Within(ctx, c.options.Timeout, func(ctx context.Context) (err error) {
		content, err = c.fetch(ctx, artifact.URL)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w", artifact.URL, err)
	}
	if got := fmt.Sprintf("sha256:%x", sha256.Sum256(content)); got != artifact.Digest {
		err := fmt.Errorf("%s has the digest %s, but the source says %q", artifact.URL, got, artifact.Digest)
		// The store mends its files. Another publisher's may stay wrong, and be large.
		if artifact.Path != "" {
			err = outage{err}
		}
		return nil, err
	}
	return content, nil
}

func (c *Cache) fetch(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.client.Do(request)
	if err != nil {
		// The wrapper only repeats the address.
		return nil, outage{cmp.Or(errors.Unwrap(err), err)}
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotFound {
		return nil, outage{ErrNotFound}
	} else if response.StatusCode != http.StatusOK {
		return nil, outage{fmt.Errorf("the server answered %s", response.Status)}
	}
	limit := c.options.Limits.MaxBytes
	tooLarge := fmt.Errorf("it is larger than %d bytes (--max-artifact-bytes)", limit)
	if response.ContentLength > limit {
		return nil, tooLarge
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(content)) > limit {
		return nil, tooLarge
	} else if err != nil {
		return nil, outage{err}
	}
	return content, nil
}
