package render

import (
	"crypto/sha256"
	"encoding/json"
	"time"

	"fairlead.dev/internal/build/kustomize"
	"fairlead.dev/internal/source/artifact"
)

// These estimate memory beyond the content itself.
const (
	buildOverhead  = 512
	objectOverhead = 256
	secretOverhead = 48
)

// cacheKey covers every input of a build but the files.
type cacheKey [sha256.Size]byte

func keyOf(req Request) (cacheKey, error) {
	// The source is no input, but without it equal paths in two sources would evict each other.
	inputs := []any{req.Scope, req.Spec.SourceRef, artifact.Clean(req.Spec.Path), overridesOf(req.Spec), req.Spec.CommonMetadata}
	if req.Decryptor != nil {
		inputs = append(inputs, []byte(req.Decryptor.CacheKey()))
	}
	encoded, err := json.Marshal(inputs)
	return sha256.Sum256(encoded), err
}

type cachedBuild struct {
	// Either result or refusal is set.
	result  *Result
	refusal error
	reads   *kustomize.Reads
	// expires is zero for a finished build that read only the source.
	expires time.Time
}

func (c *cachedBuild) holdsFor(tree *artifact.Tree, now func() time.Time) bool {
	return (c.expires.IsZero() || now().Before(c.expires)) && c.reads.HoldFor(tree)
}

func (c *cachedBuild) size() int64 {
	if c.refusal != nil {
		return buildOverhead + c.reads.Size()
	}
	size := buildOverhead
	for _, object := range c.result.Objects {
		size += object.Size() + objectOverhead
	}
	for _, value := range c.result.Secrets.Values() {
		size += len(value) + secretOverhead
	}
	return int64(size) + c.reads.Size()
}
