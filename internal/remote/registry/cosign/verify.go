// Package cosign checks that a trusted public key has signed a manifest, in
// either form that cosign writes: under the tag sha256-<hex>.sig, or as a
// Sigstore bundle that refers to the manifest. It asks only the registry, and
// no transparency log.
package cosign

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"fairlead.dev/internal/remote/registry"
)

const (
	maxSignatures     = 100
	maxSignatureBytes = 1 << 20
)

// ErrUntrusted is the verdict that no trusted key has signed. Any other error
// says that the signatures could not be read.
var ErrUntrusted = errors.New("is not signed by a trusted key")

// Verify returns the name of a key that has signed the manifest.
func (k *Keys) Verify(ctx context.Context, repository *registry.Repository, digest string) (signer string, err error) {
	if err := registry.CheckDigest(digest); err != nil {
		return "", err
	}
	s := &search{keys: k, repository: repository, digest: digest}
	switch signer := s.run(ctx); {
	case signer != "":
		return signer, nil
	case s.failure != nil:
		return "", fmt.Errorf("reading signatures: %w", s.failure)
	case s.seen == 0:
		return "", fmt.Errorf("%s@%s %w: it has no signature", repository, digest, ErrUntrusted)
	}
	return "", fmt.Errorf("%s@%s %w: of %d signatures, none is valid for it and these keys", repository, digest, ErrUntrusted, s.seen)
}

// search goes on after a failure, so that one broken signature does not hide a good one.
type search struct {
	keys       *Keys
	repository *registry.Repository
	digest     string

	seen    int
	failure error
}

func (s *search) run(ctx context.Context) string {
	if tagged, err := s.repository.Digest(ctx, strings.Replace(s.digest, ":", "-", 1)+".sig"); s.succeeded(err) {
		if signer := s.inManifest(ctx, tagged); signer != "" {
			return signer
		}
	}
	referrers, err := s.repository.Referrers(ctx, s.digest)
	if !s.succeeded(err) {
		return ""
	}
	opened := 0
	for _, referrer := range referrers {
		// Registries disagree on what they give as artifactType, so only the annotation can rule one out.
		if cmp.Or(referrer.Annotations[predicateAnnotation], signPredicate) != signPredicate {
			continue
		}
		if opened++; opened > maxSignatures {
			break
		}
		if signer := s.inManifest(ctx, referrer.Digest.String()); signer != "" {
			return signer
		}
	}
	return ""
}

func (s *search) succeeded(err error) bool {
	if err != nil && !errors.Is(err, registry.ErrNotFound) {
		// Not wrapped as it is: a malformed referrer is no mistake in the spec.
		if errors.Is(err, registry.ErrInvalid) {
			err = errors.New(err.Error())
		}
		s.failure = cmp.Or(s.failure, err)
	}
	return err == nil
}

func (s *search) inManifest(ctx context.Context, digest string) string {
	manifest, err := s.repository.Manifest(ctx, digest)
	if !s.succeeded(err) {
		return ""
	}
	for _, layer := range manifest.Layers {
		if signer := s.inLayer(ctx, layer); signer != "" {
			return signer
		}
	}
	return ""
}

func (s *search) inLayer(ctx context.Context, layer v1.Descriptor) string {
	isBundle := strings.HasPrefix(string(layer.MediaType), bundleTypePrefix)
	if !isBundle && layer.MediaType != simpleSigningType || layer.Size > maxSignatureBytes || s.seen == maxSignatures {
		return ""
	}
	s.seen++
	var content bytes.Buffer
	switch {
	case !s.succeeded(s.repository.Blob(ctx, &content, layer, maxSignatureBytes)):
		return ""
	case isBundle:
		return s.keys.bundleSigner(content.Bytes(), s.digest)
	}
	return s.keys.simpleSigner(content.Bytes(), layer.Annotations[signatureAnnotation], s.digest)
}
