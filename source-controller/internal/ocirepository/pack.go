package ocirepository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/remote/registry"
	"fairlead.dev/internal/source/archive"
	"fairlead.dev/source-controller/internal/filetree"
)

// A manifest's annotations could be larger than an object may be.
const maxMetadataBytes = 32 << 10

// recipe is what, beside the manifest, decides an artifact's bytes.
type recipe struct {
	selector *sourcev1.OCILayerSelector
	ignore   *string
}

func (r *reconciler) pack(ctx context.Context, w io.Writer, repository *registry.Repository, manifest *v1.Manifest, made recipe) error {
	selector := cmp.Or(made.selector, &sourcev1.OCILayerSelector{})
	layer, err := selectLayer(manifest.Layers, selector.MediaType)
	if err != nil {
		return errclass.Retry(layerFailedReason, err)
	}
	isCopy := selector.Operation == sourcev1.OCILayerCopy
	limit, flag := r.MaxFetchBytes, "--max-fetch-bytes"
	if isCopy && r.Limits.MaxBytes < limit {
		limit, flag = r.Limits.MaxBytes, "--max-artifact-bytes"
	}
	if layer.Size > limit {
		return errclass.Retry(layerFailedReason, fmt.Errorf("the layer has %d bytes, which passes the limit of %d (%s)", layer.Size, limit, flag))
	}
	download := func(w io.Writer) error { return classify(repository.Blob(ctx, w, layer, limit)) }
	if isCopy {
		return download(w)
	}

	spool, err := filetree.NewSpool()
	if err != nil {
		return err
	}
	defer spool.Close()
	// Nothing is unpacked before the digest is known to be right.
	blob, err := spool.Add(layer.Size, download)
	if err != nil {
		return err
	}
	files, err := r.unpack(ctx, spool, blob)
	if err != nil {
		return errclass.Retry(layerFailedReason, fmt.Errorf("extracting the layer of type %.200q: %w", layer.MediaType, err))
	}
	content := archive.New(r.Limits, made.ignore)
	defer content.Close()
	if err := content.AddTree(ctx, files, nil); err != nil {
		return err
	}
	return content.Write(ctx, w)
}

func (r *reconciler) unpack(ctx context.Context, spool *filetree.Spool, blob filetree.File) (*filetree.Tree, error) {
	if blob.Size == 0 {
		return nil, errors.New("it is empty")
	}
	source, err := blob.Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	files := filetree.New(r.Limits.MaxVisits())
	return files, files.AddTar(ctx, spool, source, r.MaxFetchBytes)
}

func selectLayer(layers []v1.Descriptor, mediaType string) (v1.Descriptor, error) {
	var others []string
	for _, layer := range layers {
		if mediaType == "" || string(layer.MediaType) == mediaType {
			return layer, nil
		}
		others = append(others, string(layer.MediaType))
	}
	if len(others) == 0 {
		return v1.Descriptor{}, errors.New("the manifest has no layer")
	}
	return v1.Descriptor{}, fmt.Errorf("the manifest has no layer of type %s, only of %.500s", mediaType, strings.Join(slices.Compact(others), ", "))
}

// metadataOf keeps as many annotations as fit, the shortest first.
func metadataOf(annotations map[string]string) map[string]string {
	size := func(key string) int { return len(key) + len(annotations[key]) }
	keys := slices.SortedFunc(maps.Keys(annotations), func(a, b string) int { return cmp.Or(size(a)-size(b), strings.Compare(a, b)) })
	kept, room := map[string]string{}, maxMetadataBytes
	for _, key := range keys {
		if room -= size(key); room < 0 {
			break
		}
		kept[key] = annotations[key]
	}
	return kept
}
