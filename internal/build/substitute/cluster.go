package substitute

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

const (
	openAPIRoot  = "/openapi/v3"
	fetchTimeout = 30 * time.Second
)

// ClusterSchemas returns the schemas that an API server publishes, read through
// a discovery REST client. Each look-up reads the server's index, and downloads
// a group-version only if it changed. It is safe for concurrent use.
func ClusterSchemas(client rest.Interface) Schemas {
	return &clusterSchemas{client: client, documents: map[string]document{}}
}

type clusterSchemas struct {
	client rest.Interface

	mu        sync.Mutex
	documents map[string]document
}

// document holds the kinds of one group-version.
type document struct {
	// url ends in a hash of the content.
	url   string
	kinds map[schema.GroupVersionKind]*Schema
}

type indexEntry struct{ ServerRelativeURL string }

func (c *clusterSchemas) Schema(ctx context.Context, gvk schema.GroupVersionKind) (*Schema, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	index, err := c.index(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's OpenAPI index: %w", err)
	}
	path := "apis/" + gvk.Group + "/" + gvk.Version
	if gvk.Group == "" {
		path = "api/" + gvk.Version
	}
	c.mu.Lock()
	maps.DeleteFunc(c.documents, func(path string, d document) bool { return index[path].ServerRelativeURL != d.url })
	current, cached := c.documents[path]
	c.mu.Unlock()
	if _, served := index[path]; cached || !served {
		return current.kinds[gvk], nil
	}

	kinds, err := c.download(ctx, path)
	if apierrors.IsNotFound(err) {
		// The index lags behind the deletion of a CRD.
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's OpenAPI schema of %s: %w", gvk.GroupVersion(), err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.documents[path] = document{url: index[path].ServerRelativeURL, kinds: kinds}
	return kinds[gvk], nil
}

func (c *clusterSchemas) index(ctx context.Context) (map[string]indexEntry, error) {
	data, err := c.get(ctx, "")
	if err != nil {
		return nil, err
	}
	var index struct{ Paths map[string]indexEntry }
	err = json.Unmarshal(data, &index)
	return index.Paths, err
}

func (c *clusterSchemas) download(ctx context.Context, path string) (map[schema.GroupVersionKind]*Schema, error) {
	data, err := c.get(ctx, path)
	if err != nil {
		return nil, err
	}
	return parseOpenAPI(data)
}

func (c *clusterSchemas) get(ctx context.Context, path string) ([]byte, error) {
	return c.client.Get().AbsPath(openAPIRoot, path).SetHeader("Accept", "application/json").Do(ctx).Raw()
}
