// Package render turns a source's files and a Kustomization's spec into the
// objects to apply, and remembers each build by what it read. It needs no cluster.
package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/build/kustomize"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/artifact/lru"
)

// ErrPathNotFound means that spec.path is not in the source.
var ErrPathNotFound = kustomize.ErrPathNotFound

const (
	defaultCacheBytes = 128 << 20
	// buildsPerOwner allows for the applied spec, the live one, and one that a parent is about to apply.
	buildsPerOwner = 3
	// remoteLifetime is how long a remote file is taken to be unchanged.
	remoteLifetime = time.Minute
	// refusalLifetime keeps retries from running a runaway again, and still gives a build close to a limit another chance.
	refusalLifetime = 15 * time.Minute
)

// Options configure a Renderer. The zero value is usable.
type Options struct {
	// AllowRemoteFiles lets kustomization files name files by URL.
	AllowRemoteFiles bool
	// RemoteLimits bound the time and size of those files.
	RemoteLimits kustomize.RemoteLimits
	// CacheBytes bounds the memory of remembered builds. The default is 128 MiB.
	CacheBytes int64
	// Now is the clock. The default is time.Now.
	Now func() time.Time
}

// Decryptor decrypts SOPS files in memory.
type Decryptor interface {
	// Decrypt returns a file's plain text, and adds its secret values to secrets.
	Decrypt(ctx context.Context, path string, content []byte, secrets *redact.Set) ([]byte, error)
	// CacheKey changes whenever the keys do.
	CacheKey() string
}

// Request says what to build.
type Request struct {
	Tree *artifact.Tree
	Spec *kustomizev1.KustomizationSpec
	// Scope partitions the cache, as by a tenant's namespace. Scopes share nothing.
	Scope string
	// Owner, if set, names whom the build is cached for. Its older builds make way.
	Owner string
	// Decryptor is nil if no decryption is configured.
	Decryptor Decryptor
	// Refresh builds anew, whatever is cached.
	Refresh bool
}

// Result is a finished build. It is shared: change neither it nor its Secrets.
type Result struct {
	// Objects are in the order of kustomize build.
	Objects []manifest.Object
	// Secrets holds the decrypted values and all Secret data, in plain text.
	Secrets *redact.Set
}

// Renderer builds paths. It is safe for concurrent use.
type Renderer struct {
	options Options
	builds  *lru.Owned[cacheKey, *cachedBuild]
}

// New returns a Renderer with an empty cache.
func New(options Options) *Renderer {
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Renderer{options: options, builds: lru.NewOwned[cacheKey, *cachedBuild](cmp.Or(options.CacheBytes, defaultCacheBytes), buildsPerOwner)}
}

// Forget drops an owner's builds, and with them what was decrypted.
func (r *Renderer) Forget(owner string) { r.builds.Forget(owner) }

// Render builds the spec's path. While nothing that the last build read has
// changed, it returns that build's very Result, or its refusal by a worker's limits.
// Errors hold no secret value.
func (r *Renderer) Render(ctx context.Context, req Request) (*Result, error) {
	key, err := keyOf(req)
	if err != nil {
		return nil, err
	}
	if cached, found := r.builds.Get(key); found && !req.Refresh && cached.holdsFor(req.Tree, r.options.Now) {
		return cached.result, cached.refusal
	}
	built, err := r.build(ctx, req)
	if err != nil {
		// Otherwise the retry of a failed refresh would get the old result.
		r.builds.Delete(key)
		return nil, err
	}
	r.builds.Put(req.Owner, key, built, built.size())
	return built.result, built.refusal
}

func (r *Renderer) build(ctx context.Context, req Request) (*cachedBuild, error) {
	secrets := &redact.Set{}
	request := kustomize.Request{Tree: req.Tree, Path: req.Spec.Path, Overrides: overridesOf(req.Spec), Secrets: secrets}
	if r.options.AllowRemoteFiles {
		request.Remote = &r.options.RemoteLimits
	}
	if req.Decryptor != nil {
		request.Decrypt = func(path string, content []byte) ([]byte, error) {
			return req.Decryptor.Decrypt(ctx, path, content, secrets)
		}
	}
	output, err := kustomize.Build(ctx, request)
	if refused, found := errors.AsType[*kustomize.RefusedError](err); found {
		refusal := fmt.Errorf("building %s: %w", artifact.Clean(req.Spec.Path), refused.Err)
		return &cachedBuild{refusal: refusal, reads: refused.Reads, expires: r.options.Now().Add(refusalLifetime)}, nil
	} else if err != nil {
		return nil, err
	}
	objects, err := objectsOf(output.Documents, req, secrets)
	if err != nil {
		return nil, err
	}
	built := &cachedBuild{result: &Result{Objects: objects, Secrets: secrets}, reads: output.Reads}
	if output.UsedRemote {
		built.expires = r.options.Now().Add(remoteLifetime)
	}
	return built, nil
}

func overridesOf(spec *kustomizev1.KustomizationSpec) kustomize.Overrides {
	return kustomize.Overrides{
		Namespace:               spec.TargetNamespace,
		NamePrefix:              spec.NamePrefix,
		NameSuffix:              spec.NameSuffix,
		Patches:                 spec.Patches,
		Images:                  spec.Images,
		Components:              spec.Components,
		IgnoreMissingComponents: spec.IgnoreMissingComponents,
		BuildMetadata:           spec.BuildMetadata,
	}
}
