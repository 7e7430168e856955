package tags

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	imagev1 "fairlead.dev/api/image/v1"
	"fairlead.dev/internal/controller/watch"
)

// Catalog passes scans from ImageRepositories to ImagePolicies. Its zero value is empty.
type Catalog struct {
	mu      sync.Mutex
	scans   map[types.UID]scan
	readers map[reader]struct{}
}

type scan struct {
	image      string
	exclusions []string
	tags       Set
}

func (s scan) isFor(spec imagev1.ImageRepositorySpec) bool {
	return s.image == spec.Image && slices.Equal(s.exclusions, spec.ExclusionList)
}

type reader struct {
	repository types.UID
	sub        *watch.Subscriber
}

// Put keeps a complete scan. It wakes the readers if that is news, or if it is told to.
func (c *Catalog) Put(repository *imagev1.ImageRepository, tags Set, wake bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.scans[repository.UID]; known.isFor(repository.Spec) && known.tags == tags && !wake {
		return
	}
	if c.scans == nil {
		c.scans = map[types.UID]scan{}
	}
	c.scans[repository.UID] = scan{repository.Spec.Image, repository.Spec.ExclusionList, tags}
	for reader := range c.readers {
		if reader.repository == repository.UID {
			reader.sub.Wake(0)
		}
	}
}

// Remove forgets a repository that is gone.
func (c *Catalog) Remove(repository types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.scans, repository)
}

// Get returns the scan that was made with spec, if there is one, and wakes sub at the next.
func (c *Catalog) Get(sub *watch.Subscriber, repository types.UID, spec imagev1.ImageRepositorySpec) (Set, bool) {
	key := reader{repository, sub}
	watch.Hold(sub, key, func() (struct{}, func()) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.readers == nil {
			c.readers = map[reader]struct{}{}
		}
		c.readers[key] = struct{}{}
		return struct{}{}, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			delete(c.readers, key)
		}
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.scans[repository]
	return known.tags, known.isFor(spec)
}
