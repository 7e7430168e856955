package store

import (
	"net/http"
	"strings"
	"time"

	"fairlead.dev/internal/source/artifact"
)

// ServeHTTP serves artifacts by their exact paths. It lists nothing, so a client
// has to know a digest, which takes the right to read the owner's status.
func (s *Store) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.ServeOr(w, r, http.NotFound) }

// ServeOr is like ServeHTTP, but leaves a request for a missing or damaged artifact to missing.
func (s *Store) ServeOr(w http.ResponseWriter, r *http.Request, missing http.HandlerFunc) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "artifacts are read-only", http.StatusMethodNotAllowed)
		return
	}
	name := strings.TrimPrefix(r.URL.Path, "/")
	if !artifactPath.MatchString(name) {
		http.NotFound(w, r)
		return
	}
	if names := r.Header.Get(artifact.KeepHeader); names != "" {
		s.keep(name, strings.Split(names, ","))
	}
	if r.Method == http.MethodHead && s.Holds(named(name)) {
		return
	}
	file, err := s.Read(named(name))
	if err != nil {
		missing(w, r)
		return
	}
	defer func() { _ = file.Close() }()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, file)
}
