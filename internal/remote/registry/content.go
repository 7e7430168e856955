package registry

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	// The distribution specification asks clients to take this much.
	maxManifestBytes = 4 << 20
	manifestTypes    = string(types.OCIManifestSchema1 + "," + types.OCIImageIndex + "," + types.DockerManifestSchema2 + "," + types.DockerManifestList)
)

var digestForm = regexp.MustCompile(`^sha256:[a-f0-9]{64}$`)

// CheckDigest returns an ErrInvalid unless digest is sha256:<hex>.
func CheckDigest(digest string) error {
	if !digestForm.MatchString(digest) {
		return invalid("%q is not a digest of the form sha256:<64 hex digits>", digest)
	}
	return nil
}

// Digest says which manifest a tag names, by a HEAD request, which registries do
// not count as a pull. A + in the tag stands for _.
func (r *Repository) Digest(ctx context.Context, tag string) (string, error) {
	tag = strings.ReplaceAll(tag, "+", "_")
	if !tagForm.MatchString(tag) {
		return "", invalid("%q is not a tag", tag)
	}
	var digest string
	err := r.fetch(ctx, http.MethodHead, r.url("manifests", tag), manifestTypes, func(response *http.Response) error {
		digest = response.Header.Get("Docker-Content-Digest")
		return nil
	})
	if unsupported(err) || err == nil && !digestForm.MatchString(digest) {
		_, digest, err = r.rawManifest(ctx, tag)
	}
	if err != nil {
		return "", fmt.Errorf("%s:%s: %w", r, tag, err)
	}
	return digest, nil
}

func (r *Repository) rawManifest(ctx context.Context, reference string) (content []byte, digest string, err error) {
	err = r.fetch(ctx, http.MethodGet, r.url("manifests", reference), manifestTypes, func(response *http.Response) error {
		if content, err = io.ReadAll(io.LimitReader(response.Body, maxManifestBytes+1)); len(content) > maxManifestBytes {
			return fmt.Errorf("the manifest is larger than %d bytes", maxManifestBytes)
		}
		return err
	})
	return content, fmt.Sprintf("sha256:%x", sha256.Sum256(content)), err
}

// document is a manifest or an index.
type document struct {
	v1.Manifest
	Manifests []v1.Descriptor `json:"manifests"`
}

// document checks the content against reference, if that is a digest.
func (r *Repository) document(ctx context.Context, reference string) (*document, error) {
	content, digest, err := r.rawManifest(ctx, reference)
	if err != nil {
		return nil, err
	}
	if strings.Contains(reference, ":") && digest != reference {
		return nil, fmt.Errorf("the registry sent a manifest with the digest %s", digest)
	}
	var parsed document
	if err := json.Unmarshal(content, &parsed); err != nil {
		return nil, fmt.Errorf("reading the manifest: %w", err)
	}
	return &parsed, nil
}

// Manifest downloads a manifest and checks it against its digest. An index
// stands for its only entry, or else for the one for linux/amd64.
func (r *Repository) Manifest(ctx context.Context, digest string) (*v1.Manifest, error) {
	if err := CheckDigest(digest); err != nil {
		return nil, err
	}
	found, err := r.document(ctx, digest)
	if err == nil && len(found.Manifests) > 0 {
		found, err = r.entryOf(ctx, found.Manifests)
	}
	if err != nil {
		return nil, fmt.Errorf("%s@%s: %w", r, digest, err)
	}
	return &found.Manifest, nil
}

func (r *Repository) entryOf(ctx context.Context, entries []v1.Descriptor) (*document, error) {
	// Docker lists attestations under this platform.
	entries = slices.DeleteFunc(entries, func(entry v1.Descriptor) bool { return entry.Platform != nil && entry.Platform.OS == "unknown" })
	for _, entry := range entries {
		if len(entries) == 1 || entry.Platform != nil && entry.Platform.OS == "linux" && entry.Platform.Architecture == "amd64" {
			return r.document(ctx, entry.Digest.String())
		}
	}
	return nil, errors.New("it is an index of several manifests, and none is for linux/amd64")
}

// Blob copies a blob of at most maxBytes to w. Only a nil error says that what
// was written has the descriptor's size and digest.
func (r *Repository) Blob(ctx context.Context, w io.Writer, blob v1.Descriptor, maxBytes int64) error {
	digest := blob.Digest.String()
	if !digestForm.MatchString(digest) {
		return fmt.Errorf("the manifest names a blob by %q, which is no sha256 digest", digest)
	}
	if blob.Size > maxBytes {
		return fmt.Errorf("the blob %s has %d bytes, which passes the limit of %d", digest, blob.Size, maxBytes)
	}
	err := r.fetch(ctx, http.MethodGet, r.url("blobs", digest), "", func(response *http.Response) error {
		hash := sha256.New()
		size, err := io.Copy(io.MultiWriter(w, hash), io.LimitReader(response.Body, blob.Size+1))
		if err == nil && (size != blob.Size || fmt.Sprintf("sha256:%x", hash.Sum(nil)) != digest) {
			return errors.New("what the registry sent does not have the size and digest that the manifest gives")
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("downloading the blob %s of %s: %w", digest, r, err)
	}
	return nil
}

// Referrers lists the manifests whose subject is digest. A registry without the
// referrers API keeps them in an index under the tag sha256-<hex>.
func (r *Repository) Referrers(ctx context.Context, digest string) ([]v1.Descriptor, error) {
	if err := CheckDigest(digest); err != nil {
		return nil, err
	}
	var found []v1.Descriptor
	err := r.pages(ctx, r.url("referrers", digest), string(types.OCIImageIndex), func(page io.Reader) error {
		var index document
		err := json.NewDecoder(io.LimitReader(page, maxManifestBytes)).Decode(&index)
		found = append(found, index.Manifests...)
		return err
	})
	if errors.Is(err, ErrNotFound) || unsupported(err) {
		var index *document
		if index, err = r.document(ctx, strings.Replace(digest, ":", "-", 1)); err == nil {
			found = index.Manifests
		}
	}
	if err != nil && !errors.Is(err, ErrNotFound) {
		return nil, fmt.Errorf("listing what refers to %s@%s: %w", r, digest, err)
	}
	return found, nil
}
