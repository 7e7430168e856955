package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// chartRepositories serves a Helm repository for each seed, at /<seed>/.
type chartRepositories struct {
	mu    sync.Mutex
	files map[string][]byte
}

// publish adds a version of the chart "production" to a seed's repository.
func (c *chartRepositories) publish(seed, version string, files map[string]string) error {
	archive, err := tarball("production/", files)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	index, name := "/"+seed+"/index.yaml", "production-"+version+".tgz"
	if c.files[index] == nil {
		c.files[index] = []byte("apiVersion: v1\nentries:\n  production:\n")
	}
	c.files["/"+seed+"/"+name] = archive
	c.files[index] = fmt.Appendf(c.files[index], "  - {name: production, version: %s, digest: '%x', urls: [%s]}\n",
		version, sha256.Sum256(archive), name)
	return nil
}

func (c *chartRepositories) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	content, found := c.files[r.URL.Path]
	c.mu.Unlock()
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, r.URL.Path, time.Time{}, bytes.NewReader(content))
}
